/*
 * version_memo.h
 *		Which version a remote registry gave for a question that has one answer.
 */
#ifndef SR_VERSION_MEMO_H
#define SR_VERSION_MEMO_H

#include "common/sha2.h"

#include "registry/registry.h"

typedef struct SrVersionQuestion
{
	uint8 digest[PG_SHA256_DIGEST_LENGTH];
} SrVersionQuestion;

/* The text is any that tells this question about the subject from others. */
extern SrVersionQuestion SrVersionQuestionFor(const SrSubject *subject,
											  const char *text);

/* Definitions are not kept. */
extern void SrRememberVersion(const SrVersionQuestion *question,
							  const SrVersion *version);
extern bool SrRecallVersion(const SrVersionQuestion *question,
							SrVersion *version);
extern void SrForgetVersions(void);

#endif
