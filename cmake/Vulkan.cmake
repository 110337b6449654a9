# The runtime's part for Vulkan, which is built for rlx and as bitcode for libraries.
find_path(RLX_VULKAN_INCLUDE_DIR vulkan/vulkan_core.h REQUIRED)
set(RLX_VULKAN_SOURCES features.c loader.c memory.c pipelines.c recording.c stream.c visit.c)
list(TRANSFORM RLX_VULKAN_SOURCES PREPEND vulkan/)
