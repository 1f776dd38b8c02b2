/*
 * secret.h
 *		Passwords and tokens, from a setting or from a file.
 */
#ifndef SR_NET_SECRET_H
#define SR_NET_SECRET_H

#include "base/settings.h"

/* NULL if neither form is given.  The file is read anew on each call. */
extern const char *SrSecretValue(const SrSecret *secret);

/* The same, but raises an error instead of returning NULL */
extern const char *SrSecretRequire(const SrSecret *secret);

/* Without a byte-order mark, and without white space at either end */
extern char *SrSecretFileRead(const char *path);

#endif
