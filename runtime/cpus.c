// How many CPUs a process may use.

#include "cpus.h"

#include "rlx/runtime.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/// Gives zeros for what is no number, such as "max", or is missing.
static void readNumbers(const char *folder, const char *name,
                        long long numbers[2]) {
  char path[PATH_MAX], line[64] = "", *rest;
  snprintf(path, sizeof path, "%s/%s", folder, name);
  FILE *file = fopen(path, "re");
  if (file) {
    if (!fgets(line, sizeof line, file))
      line[0] = 0;
    fclose(file);
  }
  numbers[0] = strtoll(line, &rest, 10);
  numbers[1] = strtoll(rest, NULL, 10);
}

/// Lowers `cpus` to the quotas of a group and of those above it. A container
/// sees its own group at the mount, under a path that does not exist there.
static long long limitBy(const char *mounts, const char *hierarchy,
                         const char *group, long long cpus) {
  char folder[PATH_MAX];
  size_t top = strlen(mounts) + 1 + strlen(hierarchy);
  snprintf(folder, sizeof folder, "%s/%s%s", mounts, hierarchy, group);
  for (char *end = folder + strlen(folder); end && end >= folder + top;
       end = strrchr(folder, '/')) {
    *end = 0;
    long long limit[2], period[2];
    if (*hierarchy) {
      readNumbers(folder, "cpu.cfs_quota_us", limit);
      readNumbers(folder, "cpu.cfs_period_us", period);
      limit[1] = period[0];
    } else {
      readNumbers(folder, "cpu.max", limit);
    }
    if (limit[0] > 0 && limit[1] > 0 && (limit[0] - 1) / limit[1] < cpus)
      cpus = (limit[0] - 1) / limit[1] + 1;
  }
  return cpus;
}

static int namesCpu(const char *controllers) {
  char list[PATH_MAX];
  snprintf(list, sizeof list, ",%s,", controllers);
  return strstr(list, ",cpu,") != NULL;
}

long long rlx_limit_cpus(long long cpus, const char *membership,
                         const char *mounts) {
  cpus = limitBy(mounts, "", "", cpus);
  FILE *file = fopen(membership, "re");
  if (!file)
    return cpus;
  // Each line is "ID:CONTROLLERS:PATH". Version 2 names no controller.
  char line[PATH_MAX];
  while (fgets(line, sizeof line, file)) {
    line[strcspn(line, "\n")] = 0;
    char *controllers = strchr(line, ':');
    char *group = controllers ? strchr(++controllers, ':') : NULL;
    if (!group)
      continue;
    *group++ = 0;
    if (!*controllers || namesCpu(controllers))
      cpus = limitBy(mounts, controllers, group, cpus);
    // Some systems mount the joint hierarchy under this name alone.
    if (namesCpu(controllers))
      cpus = limitBy(mounts, "cpu", group, cpus);
  }
  fclose(file);
  return cpus;
}

unsigned rlx_available_cpus(void) {
  cpu_set_t allowed;
  long long cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                       ? CPU_COUNT(&allowed)
                       : sysconf(_SC_NPROCESSORS_ONLN);
  cpus = rlx_limit_cpus(cpus, "/proc/self/cgroup", "/sys/fs/cgroup");
  return cpus > 0 ? (unsigned)cpus : 1;
}
