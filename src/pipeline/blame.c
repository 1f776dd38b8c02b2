/*
 * blame.c
 *		Catching the errors that are one event's fault.
 */
#include "postgres.h"

#include "pipeline/blame.h"

bool
SrBlamesData(int sqlstate)
{
	switch (ERRCODE_TO_CATEGORY(sqlstate))
	{
		case ERRCODE_DATA_EXCEPTION:
		case ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION:
			return true;
		default:
			return sqlstate == ERRCODE_PROGRAM_LIMIT_EXCEEDED ||
				   sqlstate == ERRCODE_RAISE_EXCEPTION ||
				   sqlstate == ERRCODE_NO_DATA_FOUND ||
				   sqlstate == ERRCODE_TOO_MANY_ROWS ||
				   /* MERGE met two keys that differ as bytes but are equal. */
				   sqlstate == ERRCODE_CARDINALITY_VIOLATION;
	}
}

void
SrEventRefuse(SrEvent *event, const ErrorData *raised)
{
	SrError error = {.sqlstate = raised->sqlerrcode,
					 .message = raised->message ? raised->message : "",
					 .detail = raised->detail,
					 .hint = raised->hint,
					 .offset = -1};

	SrEventFail(event, &error);
}

/* The input of a regclass and its like looks a name up. */
static bool
BlamesValue(int sqlstate)
{
	return SrBlamesData(sqlstate) || sqlstate == ERRCODE_UNDEFINED_SCHEMA ||
		   (ERRCODE_TO_CATEGORY(sqlstate) ==
				ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION &&
			sqlstate != ERRCODE_INSUFFICIENT_PRIVILEGE);
}

typedef struct Unpacking
{
	SrUnpacker *unpacker;
	SrEvent *events;
	SrRow *rows;
	int count;
	int next; /* after an error, the event at fault */
} Unpacking;

static void
UnpackRest(void *arg)
{
	Unpacking *work = arg;

	for (; work->next < work->count; work->next++)
	{
		SrEvent *event = &work->events[work->next];

		SrUnpackRow(work->unpacker, &event->packed,
					work->rows != NULL ? &work->rows[work->next]
									   : &event->source);
	}
}

void
SrUnpackEvents(SrUnpacker *unpacker, SrEvent *events, int count, SrRow *rows)
{
	Unpacking work = {unpacker, events, rows, count};

	while (work.next < count)
	{
		ErrorData *error = SrAttempt(UnpackRest, &work, BlamesValue);

		if (error == NULL)
			break;
		error->message =
			psprintf("a queued value does not fit its source column: %s",
					 error->message);
		if (events[work.next].outcome == SR_PENDING)
			SrEventRefuse(&events[work.next], error);
		work.next++;
	}
}
