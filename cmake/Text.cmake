# The libraries for regular expressions and for the case of letters.

find_library(RLX_RE2 re2 REQUIRED)
find_library(RLX_UTF8PROC utf8proc REQUIRED)
find_path(RLX_RE2_INCLUDE_DIR re2/re2.h REQUIRED)
include_directories(SYSTEM ${RLX_RE2_INCLUDE_DIR})
