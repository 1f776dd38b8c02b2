/*
 * segment_stack.c
 *		All of a pipeline's segments, of which the newest that has a key counts.
 *
 * Segment 0 lists the others in its one entry, as varints: how many entries are
 * outdated, then each segment's number, count and inputs, newest first.
 */
#include "postgres.h"

#include "access/xact.h"

#include "base/varint.h"
#include "pipeline/history/ordinal.h"
#include "pipeline/history/segment_stack.h"

/* A segment is merged with all newer ones when they are this much larger. */
#define MERGE_RATIO 4

/* How many keys a batch moves in each merge, for each key that it adds */
#define MERGE_PACE 32

typedef struct Layer
{
	SrSegment segment;
	int inputs; /* how many of the next layers are being merged into it */
	SrSegmentCursor *cursor; /* for finding keys; NULL until it is needed */
} Layer;

struct SrSegmentStack
{
	SrSegment list;
	List *layers; /* newest first */

	/* About how many entries a newer one hides.  It only times the merges. */
	int64 outdated;
};

static Layer *
NewLayer(const SrSegment *segment, int inputs)
{
	Layer *layer = palloc(sizeof(Layer));

	*layer = (Layer){*segment, inputs};
	return layer;
}

static void
ReadList(SrSegmentStack *stack, SrSpan bytes)
{
	StringInfoData in = {unconstify(char *, bytes.data), bytes.length};
	int awaited = 0; /* inputs that are yet to be listed */

	stack->outdated = (int64) SrUnpackUnsigned(&in);
	while (in.cursor < in.len)
	{
		SrSegment segment = stack->list;
		uint64 inputs;

		segment.number = (int64) SrUnpackUnsigned(&in);
		segment.count = (int64) SrUnpackUnsigned(&in);
		inputs = SrUnpackUnsigned(&in);
		if (inputs > (uint64) (awaited > 0 ? 0 : in.len))
			SrReportCorruptHistory();
		awaited = awaited > 0 ? awaited - 1 : (int) inputs;
		stack->layers =
			lappend(stack->layers, NewLayer(&segment, (int) inputs));
	}
	if (awaited > 0)
		SrReportCorruptHistory();
}

static void
WriteList(SrSegmentStack *stack)
{
	SrSegmentCursor *old = SrSegmentOpen(&stack->list, true);
	SrSegmentWriter writer = SrSegmentBegin(&stack->list);
	StringInfoData out;
	ListCell *cell;

	while (SrSegmentNext(old) != NULL)
		continue;
	SrSegmentClose(old);
	initStringInfo(&out);
	SrAppendVarint(&out, stack->outdated);
	foreach(cell, stack->layers)
	{
		const Layer *layer = lfirst(cell);

		SrAppendVarint(&out, layer->segment.number);
		SrAppendVarint(&out, layer->segment.count);
		SrAppendVarint(&out, layer->inputs);
	}
	SrSegmentAdd(&writer, &(SrEntry){.positions = {out.data, out.len}});
	SrSegmentEnd(&writer);
}

SrSegmentStack *
SrStackOpen(int32 pipeline)
{
	SrSegmentStack *stack = palloc(sizeof(SrSegmentStack));
	SrSegmentCursor *cursor;
	const SrEntry *list;

	*stack = (SrSegmentStack){{SrSegmentTableOpen(), pipeline}};
	cursor = SrSegmentOpen(&stack->list, false);
	if ((list = SrSegmentNext(cursor)) != NULL)
		ReadList(stack, list->positions);
	SrSegmentClose(cursor);
	return stack;
}

static void
CloseCursors(SrSegmentStack *stack)
{
	ListCell *cell;

	foreach(cell, stack->layers)
	{
		Layer *layer = lfirst(cell);

		if (layer->cursor != NULL)
			SrSegmentClose(layer->cursor);
		layer->cursor = NULL;
	}
}

void
SrStackClose(SrSegmentStack *stack)
{
	CloseCursors(stack);
	SrStateClose(stack->list.table);
}

const SrEntry *
SrStackFind(SrSegmentStack *stack, bytea *key)
{
	ListCell *cell;

	foreach(cell, stack->layers)
	{
		Layer *layer = lfirst(cell);
		const SrEntry *entry;

		if (layer->cursor == NULL)
			layer->cursor = SrSegmentOpen(&layer->segment, false);
		if ((entry = SrSegmentFind(layer->cursor, key)) != NULL)
			return entry;
	}
	return NULL;
}

void
SrStackRewind(SrSegmentStack *stack)
{
	ListCell *cell;

	foreach(cell, stack->layers)
	{
		Layer *layer = lfirst(cell);

		if (layer->cursor != NULL)
			SrSegmentRewind(layer->cursor);
	}
}

/* One of the segments that are read side by side */
typedef struct Input
{
	SrSegmentCursor *cursor;
	const SrEntry *entry;
} Input;

/*
 * The newest input that is at the least key, or NULL if all have ended.  Older
 * inputs that are at the same key are moved past it.
 */
static Input *
LeastInput(Input *inputs, int count)
{
	Input *least = NULL;

	for (Input *input = inputs; input < inputs + count; input++)
	{
		int order;

		if (input->entry == NULL)
			continue;
		order = least == NULL
					? -1
					: SrCompareSpans(input->entry->key, least->entry->key);
		if (order < 0)
			least = input;
		else if (order == 0)
			input->entry = SrSegmentNext(input->cursor);
	}
	return least;
}

/*
 * Read "count" layers as if they were one, and stop after "limit" keys.
 * Returns whether it came to their end.
 */
static bool
ScanLayers(SrSegmentStack *stack, int first, int count, bool consumes,
		   int64 limit, SrEntryCallback callback, void *arg)
{
	Input *inputs = palloc(count * sizeof(Input));
	Input *least;

	for (int i = 0; i < count; i++)
	{
		const Layer *layer = list_nth(stack->layers, first + i);

		inputs[i].cursor = SrSegmentOpen(&layer->segment, consumes);
		inputs[i].entry = SrSegmentNext(inputs[i].cursor);
	}
	while ((least = LeastInput(inputs, count)) != NULL && limit-- > 0)
	{
		callback(least->entry, arg);
		least->entry = SrSegmentNext(least->cursor);
	}
	for (int i = 0; i < count; i++)
		SrSegmentClose(inputs[i].cursor);
	pfree(inputs);
	return least == NULL;
}

void
SrStackScan(SrSegmentStack *stack, SrEntryCallback callback, void *arg)
{
	(void) ScanLayers(stack, 0, list_length(stack->layers), false, PG_INT64_MAX,
					  callback, arg);
}

static SrSegment
NextSegment(const SrSegmentStack *stack)
{
	SrSegment segment = stack->list;

	if (stack->layers != NIL)
		segment.number = ((Layer *) linitial(stack->layers))->segment.number;
	segment.number++;
	return segment;
}

SrSegmentWriter
SrStackBegin(SrSegmentStack *stack)
{
	SrSegment segment = NextSegment(stack);

	return SrSegmentBegin(&segment);
}

/* How many of the newest segments to merge.  None may be in a merge already. */
static int
ChooseMerge(const SrSegmentStack *stack)
{
	int64 newer = 0;
	int count = 0;
	ListCell *cell;

	foreach(cell, stack->layers)
	{
		const Layer *layer = lfirst(cell);
		int64 own = layer->segment.count;
		bool is_oldest = lnext(stack->layers, cell) == NULL;

		if (layer->inputs > 0)
			break;
		if (newer >= own * MERGE_RATIO ||
			(is_oldest && newer > 0 && stack->outdated * 2 > newer + own))
			count = foreach_current_index(cell) + 1;
		newer += own;
	}
	return count;
}

static void
StartMerge(SrSegmentStack *stack, int count)
{
	SrSegment output = NextSegment(stack);

	/* A merge of everything drops all that is outdated so far. */
	if (count == list_length(stack->layers))
		stack->outdated = 0;
	stack->layers = lcons(NewLayer(&output, count), stack->layers);
}

static void
FinishMerge(SrSegmentStack *stack, int position)
{
	Layer *output = list_nth(stack->layers, position);
	int64 dropped = -output->segment.count;

	for (; output->inputs > 0; output->inputs--)
	{
		const Layer *input = list_nth(stack->layers, position + 1);

		dropped += input->segment.count;
		stack->layers = list_delete_nth_cell(stack->layers, position + 1);
	}
	if (output != llast(stack->layers))
		stack->outdated = Max(stack->outdated - dropped, 0);
}

static void
AddEntry(const SrEntry *entry, void *writer)
{
	SrSegmentAdd(writer, entry);
}

/* Move up to "limit" keys into the layer at this position, from its inputs. */
static void
ContinueMerge(SrSegmentStack *stack, int position, int64 limit)
{
	Layer *output = list_nth(stack->layers, position);
	SrSegmentWriter writer = SrSegmentBegin(&output->segment);
	bool is_done = ScanLayers(stack, position + 1, output->inputs, true, limit,
							  AddEntry, &writer);

	SrSegmentEnd(&writer);
	output->segment.count += writer.segment.count;
	if (is_done)
		FinishMerge(stack, position);
}

void
SrStackPush(SrSegmentStack *stack, SrSegmentWriter *writer, int64 known_keys)
{
	int count;

	SrSegmentEnd(writer);
	if (writer->segment.count == 0)
		return;
	CloseCursors(stack);
	CommandCounterIncrement();
	stack->layers = lcons(NewLayer(&writer->segment, 0), stack->layers);
	stack->outdated += known_keys;
	if ((count = ChooseMerge(stack)) > 0)
		StartMerge(stack, count);
	for (int i = 0; i < list_length(stack->layers); i++)
	{
		if (((Layer *) list_nth(stack->layers, i))->inputs > 0)
			ContinueMerge(stack, i, writer->segment.count * MERGE_PACE);
	}
	WriteList(stack);
	CommandCounterIncrement();
}

void
SrStackErase(SrSegmentStack *stack, bytea *const *keys, int count, bool *found)
{
	ListCell *cell;

	CloseCursors(stack);
	foreach(cell, stack->layers)
		SrSegmentErase(&((Layer *) lfirst(cell))->segment, keys, count, found);
	CommandCounterIncrement();
}
