/*
 * sha256.h
 *		The SHA-256 digest of some bytes.
 */
#ifndef SR_BASE_SHA256_H
#define SR_BASE_SHA256_H

#include "common/sha2.h"

extern void SrSha256(const void *data, Size length,
					 uint8 digest[PG_SHA256_DIGEST_LENGTH]);

#endif
