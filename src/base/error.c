/*
 * error.c
 *		Errors as values.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"

#include "base/error.h"

/* Paths through recursive types, and map keys, can be of any length. */
#define MAX_SHOWN_STEPS 24
#define MAX_SHOWN_NAME 128

bool
SrFail(SrError *error, int sqlstate, const char *fmt, ...)
{
	StringInfoData message;
	int needed = 0;

	initStringInfo(&message);
	do
	{
		va_list args;

		enlargeStringInfo(&message, needed);
		va_start(args, fmt);
		needed = appendStringInfoVA(&message, fmt, args);
		va_end(args);
	} while (needed != 0);

	*error =
		(SrError){.sqlstate = sqlstate, .message = message.data, .offset = -1};
	return false;
}

bool
SrErrorHint(SrError *error, const char *hint)
{
	error->hint = hint;
	return false;
}

/* The first offset given is kept: it is the innermost, so the most exact. */
bool
SrErrorAt(SrError *error, int64 offset)
{
	if (error->offset < 0)
		error->offset = offset;
	return false;
}

bool
SrErrorInField(SrError *error, const char *name, int length)
{
	/* A key that was only passed over may end inside a character. */
	int shown = pg_mbcliplen(name, length, Min(length, MAX_SHOWN_NAME));

	error->path = lappend(error->path, psprintf(".%.*s%s", shown, name,
												shown < length ? "..." : ""));
	return false;
}

bool
SrErrorInItem(SrError *error, int64 index)
{
	error->path = lappend(error->path, psprintf("[%lld]", (long long) index));
	return false;
}

static const char *
CopyText(const char *text)
{
	return text != NULL ? pstrdup(text) : NULL;
}

SrError
SrErrorCopy(const SrError *error)
{
	SrError copy = *error;
	ListCell *cell;

	copy.message = CopyText(error->message);
	copy.detail = CopyText(error->detail);
	copy.hint = CopyText(error->hint);
	copy.schema = CopyText(error->schema);
	copy.path = NIL;
	foreach(cell, error->path)
		copy.path = lappend(copy.path, pstrdup(lfirst(cell)));
	return copy;
}

/* Spell a path as "lines[2].price", leaving out the middle of a long one. */
static const char *
FormatPath(List *path)
{
	StringInfoData text;
	int steps = list_length(path);

	initStringInfo(&text);
	for (int i = 0; i < steps; i++)
	{
		if (i < MAX_SHOWN_STEPS / 2 || i >= steps - MAX_SHOWN_STEPS / 2)
			appendStringInfoString(&text, list_nth(path, steps - 1 - i));
		else if (i == MAX_SHOWN_STEPS / 2)
			appendStringInfoString(&text, "..");
	}
	return text.data[0] == '.' ? text.data + 1 : text.data;
}

/* Messages quote payloads and schemas, which may hold any bytes. */
static char *
MakePrintable(char *text)
{
	int length = (int) strlen(text);

	for (int at = 0; at < length;)
	{
		at += pg_encoding_verifymbstr(PG_UTF8, text + at, length - at);
		if (at < length)
			text[at++] = '?';
	}
	return text;
}

char *
SrErrorMessage(const SrError *error)
{
	StringInfoData place;

	initStringInfo(&place);
	if (error->schema != NULL)
		appendStringInfo(&place, ", %s", error->schema);
	if (error->path != NIL)
		appendStringInfo(&place, ", field \"%s\"", FormatPath(error->path));
	if (error->offset >= 0)
		appendStringInfo(&place, ", byte offset %lld",
						 (long long) error->offset);

	if (place.len == 0)
		return MakePrintable(pstrdup(error->message));
	return MakePrintable(psprintf("%s (%s)", error->message, place.data + 2));
}

void
SrRaise(const SrError *error)
{
	ereport(ERROR, errcode(error->sqlstate),
			errmsg_internal("%s", SrErrorMessage(error)),
			error->detail ? errdetail_internal(
								"%s", MakePrintable(pstrdup(error->detail)))
						  : 0,
			error->hint ? errhint("%s", error->hint) : 0);
}
