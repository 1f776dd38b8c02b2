/*
 * version_memo.c
 *		Which version a remote registry gave for a question that has one answer.
 *
 * Without this, a trigger that encodes would make a request in every
 * transaction.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "utils/builtins.h"
#include "utils/hsearch.h"

#include "base/postgres_version.h"
#include "registry/remote.h"
#include "registry/version_memo.h"

/* Past this many, all are forgotten. */
#define MAX_ANSWERS 10000

typedef struct Answer
{
	SrVersionQuestion question;
	SrVersion version;
} Answer;

static HTAB *answers;

SrVersionQuestion
SrVersionQuestionFor(const SrSubject *subject, const char *text)
{
	StringInfoData all;
	SrVersionQuestion question;
	Datum digest;

	initStringInfo(&all);
	appendStringInfo(
		&all, "%d%s%c%s%c%s", subject->registry == SrGlueRegistry(),
		subject->registry->identity(), '\0', subject->name, '\0', text);
	digest = DirectFunctionCall1(
		sha256_bytea,
		PointerGetDatum(cstring_to_text_with_len(all.data, all.len)));
	memcpy(question.digest, VARDATA(DatumGetPointer(digest)),
		   sizeof(question.digest));
	return question;
}

void
SrRememberVersion(const SrVersionQuestion *question, const SrVersion *version)
{
	HASHCTL control = {.keysize = sizeof(SrVersionQuestion),
					   .entrysize = sizeof(Answer)};
	Answer *answer;

	if (answers != NULL && hash_get_num_entries(answers) >= MAX_ANSWERS)
		SrForgetVersions();
	if (answers == NULL)
		answers = hash_create("schema_registry versions", 16, &control,
							  HASH_ELEM | HASH_BLOBS);
	answer = hash_search(answers, question, HASH_ENTER, NULL);
	answer->version = *version;
	answer->version.definition = (SrDefinition){0};
}

bool
SrRecallVersion(const SrVersionQuestion *question, SrVersion *version)
{
	const Answer *answer = answers != NULL
							   ? hash_search(answers, question, HASH_FIND, NULL)
							   : NULL;

	if (answer != NULL)
		*version = answer->version;
	return answer != NULL;
}

void
SrForgetVersions(void)
{
	hash_destroy(answers);
	answers = NULL;
}
