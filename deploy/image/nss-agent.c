// A name service module that gives each user's uid an account, which ssh and many builds ask for. It answers only
// about the calling process, so to everyone else these uids stay unused.
#include <errno.h>
#include <grp.h>
#include <nss.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NAME "agent"
// The image's sandbox.first_uid, less the two uids of the isolation check.
#define LOWEST_ID 19998
#define NOBODY 65534

static int is_own(unsigned id, unsigned own) { return id == own && id >= LOWEST_ID && id != NOBODY; }

enum nss_status _nss_agent_getpwuid_r(uid_t uid, struct passwd *entry, char *buffer, size_t size, int *error) {
  const char *home = getenv("HOME") ? getenv("HOME") : "/nonexistent";
  if (!is_own(uid, getuid())) return NSS_STATUS_NOTFOUND;
  if (strlen(home) >= size) {
    *error = ERANGE;
    return NSS_STATUS_TRYAGAIN;
  }
  *entry = (struct passwd){NAME, "x", uid, getgid(), NAME, strcpy(buffer, home), "/bin/bash"};
  return NSS_STATUS_SUCCESS;
}

enum nss_status _nss_agent_getpwnam_r(const char *name, struct passwd *entry, char *buffer, size_t size, int *error) {
  return strcmp(name, NAME) ? NSS_STATUS_NOTFOUND : _nss_agent_getpwuid_r(getuid(), entry, buffer, size, error);
}

enum nss_status _nss_agent_getgrgid_r(gid_t gid, struct group *entry, char *buffer, size_t size, int *error) {
  static char *no_members[] = {NULL};
  if (!is_own(gid, getgid())) return NSS_STATUS_NOTFOUND;
  *entry = (struct group){NAME, "x", gid, no_members};
  return NSS_STATUS_SUCCESS;
}

enum nss_status _nss_agent_getgrnam_r(const char *name, struct group *entry, char *buffer, size_t size, int *error) {
  return strcmp(name, NAME) ? NSS_STATUS_NOTFOUND : _nss_agent_getgrgid_r(getgid(), entry, buffer, size, error);
}
