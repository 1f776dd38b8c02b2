/*
 * view_choice.c
 *		sr_view_takes: the condition by which a view keeps one record type,
 *		and leaves out Connect's tombstones.
 *
 * It reads only the frame, and is checked as the source is scanned.  So other
 * messages never reach sr_view_row.
 */
#include "postgres.h"

#include "base/arguments.h"
#include "base/extension.h"
#include "decode/call.h"
#include "decode/unframed.h"
#include "load/scan.h"
#include "table/reader.h"

typedef struct Choice
{
	SrSourceOptions *options;
	SrDecoder *decoder;
} Choice;

static Choice *
CreateChoice(FunctionCallInfo fcinfo)
{
	MemoryContext caller = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);
	Choice *choice = palloc(sizeof(Choice));

	choice->options =
		SrSourceOptionsFromJsonb(SrConstantJsonb(fcinfo, "options"));
	SrSourceCheckRegistry(choice->options);
	SrRecallReader(choice->options);
	choice->decoder =
		SrDecoderCreate(&(SrDecoderSpec){&choice->options->decode});
	MemoryContextSwitchTo(caller);
	return choice;
}

/* A bad frame is taken, and left for sr_view_row to report. */
SR_FUNCTION(sr_view_takes);
Datum
sr_view_takes(PG_FUNCTION_ARGS)
{
	const bytea *header = SrOptionalBytea(fcinfo, 1);
	Choice *choice = fcinfo->flinfo->fn_extra;
	const bytea *payload;
	SrOpenMessage message;
	SrError error;

	if (PG_ARGISNULL(0))
		PG_RETURN_BOOL(false);
	if (choice == NULL)
		choice = fcinfo->flinfo->fn_extra = CreateChoice(fcinfo);
	payload =
		SrDetoastFrame(PG_GETARG_DATUM(0), header, &choice->options->decode);
	if (SrStandsForTombstone(&choice->options->decode, payload))
		PG_RETURN_BOOL(false);
	if (!SrDecodeOpen(choice->decoder, payload, header, &message, &error))
		PG_RETURN_BOOL(true);
	if (message.is_new)
		SrSourceMeetProducer(choice->options, message.producer);
	PG_RETURN_BOOL(!message.producer->skipped);
}
