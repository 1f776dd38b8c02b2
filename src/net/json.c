/*
 * json.c
 *		Reading replies and writing request bodies.
 */
#include "postgres.h"

#include <limits.h>

#include "utils/json.h"

#include "net/json.h"

static void
ReleaseTree(void *tree)
{
	json_decref(tree);
}

/*
 * Users' metadata may have what a tree cannot hold, but nothing that we read.
 */
json_t *
SrReplyParse(const char *text)
{
	MemoryContextCallback *release = palloc(sizeof(MemoryContextCallback));
	SrError ignored;
	json_t *tree = SrJsonTreeParse(text, "reply", SR_SKIP_UNHOLDABLE, &ignored);

	*release = (MemoryContextCallback){ReleaseTree, tree};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, release);
	return json_is_object(tree) || json_is_array(tree) ? tree : NULL;
}

char *
SrReplyString(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);
	const char *text = json_string_value(value);

	return text != NULL && strlen(text) == json_string_length(value)
			   ? pstrdup(text)
			   : NULL;
}

int
SrJsonPositive(const json_t *value)
{
	json_int_t number = json_integer_value(value);

	return number > 0 && number <= INT_MAX ? (int) number : 0;
}

char *
SrJsonQuoted(const char *text)
{
	StringInfoData quoted;

	initStringInfo(&quoted);
	escape_json(&quoted, text);
	return quoted.data;
}
