/*
 * message.c
 *		Decoding a keyed event's message once, for all that is needed of it.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/lsyscache.h"

#include "base/quick.h"
#include "pipeline/keyed/message.h"
#include "pipeline/sink/placeholder.h"

/* A run of the reader's columns */
struct SrMessagePart
{
	SrMessageReader *reader;
	int first;
	int count;
	List *path;			/* of a field; otherwise NIL */
	bool apart;			/* it cannot share a reading with the others */
	SrDecoder *decoder; /* for this part alone; NULL until that is needed */
};

struct SrMessageReader
{
	const SrTargetTable *target;
	List *columns; /* the SrColumns of all parts */
	List *parts;
	SrMessagePart *old_key;	 /* may be NULL */
	SrMessagePart whole;	 /* all the parts together */
	SrColumnSource *sources; /* one for each column */

	/* The event in hand */
	const bytea *payload;
	const bytea *header;
	const SrMessagePart *read_for; /* what the cells hold; NULL for nothing */
	bool whole_failed;
	SrCells cells;
};

static SrMessagePart *
AddPart(SrMessageReader *reader, List *columns, List *path)
{
	SrMessagePart *part = palloc(sizeof(SrMessagePart));

	*part = (SrMessagePart){reader, list_length(reader->columns),
							list_length(columns), path};
	reader->columns = list_concat(reader->columns, columns);
	reader->parts = lappend(reader->parts, part);
	return part;
}

SrMessageReader *
SrMessageReaderCreate(const SrTargetTable *target, SrMessagePart **row)
{
	SrMessageReader *reader = palloc0(sizeof(SrMessageReader));

	reader->target = target;
	reader->whole.reader = reader;
	*row = AddPart(reader, target->set->columns, NIL);
	return reader;
}

SrMessagePart *
SrMessageAddOldKey(SrMessageReader *reader)
{
	reader->old_key = AddPart(reader, reader->target->key_columns, NIL);
	return reader->old_key;
}

/* Whether one path is the other, or the start of it */
static bool
PathsOverlap(List *a, List *b)
{
	ListCell *left;
	ListCell *right;

	forboth(left, a, right, b)
	{
		if (strcmp(lfirst(left), lfirst(right)) != 0)
			return false;
	}
	return true;
}

SrMessagePart *
SrMessageAddField(SrMessageReader *reader, List *path, Oid typid)
{
	SrColumn *column = palloc(sizeof(SrColumn));
	ListCell *cell;

	foreach(cell, reader->parts)
	{
		SrMessagePart *part = lfirst(cell);

		if (list_length(part->path) == list_length(path) &&
			PathsOverlap(part->path, path) &&
			((SrColumn *) list_nth(reader->columns, part->first))->typid ==
				typid)
			return part;
	}
	*column = (SrColumn){.name = llast(path), .typid = typid, .typmod = -1};
	return AddPart(reader, list_make1(column), path);
}

/*
 * Mark the key's columns.  An old key's fields are where they are in "after",
 * but under "before".
 */
static void
BindKey(SrMessageReader *reader)
{
	const SrColumnSet *set = reader->target->set;
	ListCell *cell;

	foreach(cell, reader->target->key_positions)
	{
		int decoded = lfirst_int(cell) - list_length(set->carried);

		if (decoded < 0 || decoded >= list_length(set->columns))
			continue;
		reader->sources[decoded].is_key = true;
		if (reader->old_key != NULL && reader->sources[decoded].path != NIL)
			reader->sources[reader->old_key->first +
							foreach_current_index(cell)] = (SrColumnSource){
				SR_COLUMN_BY_PATH,
				lcons("before",
					  list_copy_tail(reader->sources[decoded].path, 1)),
				.is_key = true};
	}
}

/* Whether a column that is bound so far is at, within or around a path */
static bool
Overlaps(const SrMessageReader *reader, List *path)
{
	for (int i = 0; i < list_length(reader->columns); i++)
	{
		if (reader->sources[i].mode == SR_COLUMN_BY_PATH &&
			PathsOverlap(path, reader->sources[i].path))
			return true;
	}
	return false;
}

/*
 * The type of a part's field in a producer, or NULL.  If path is given, it is a
 * copy of the part's, and gets the names that the producer uses.
 */
static const SrType *
FindField(const SrMessagePart *part, const SrProducer *producer, List *path)
{
	const SrColumnSet *set = part->reader->target->set;
	SrLineage *lineage = set->root == NIL ? set->lineage : NULL;
	const SrType *type = SrTypeUnwrap(producer->type);

	for (int i = 0; i < list_length(part->path); i++)
	{
		int field =
			SrTypeIsRecord(type)
				? SrFindFieldByAnyName(type, list_nth(part->path, i), &lineage)
				: -1;

		if (field < 0)
			return NULL;
		if (path != NIL)
			lfirst(list_nth_cell(path, i)) = pstrdup(type->fields[field].name);
		type = SrTypeUnwrap(type->fields[field].type);
	}
	return type;
}

/* Point the columns of one part, or of the whole, at a producer's fields. */
static void
Bind(const SrProducer *producer, void *arg)
{
	SrMessagePart *wanted = arg;
	SrMessageReader *reader = wanted->reader;
	SrColumnSet *set = reader->target->set;
	bool whole = wanted == &reader->whole;
	int count = list_length(reader->columns);
	ListCell *cell;

	for (int i = 0; i < count; i++)
		reader->sources[i] = (SrColumnSource){SR_COLUMN_NONE};
	SrColumnSetBind(set, producer, reader->sources, list_length(set->columns));
	BindKey(reader);

	foreach(cell, reader->parts)
	{
		SrMessagePart *part = lfirst(cell);
		List *path = list_copy(part->path);

		if (path == NIL)
			continue;
		(void) FindField(part, producer, path);

		/*
		 * A field is read as it was written, and a column as its schema says.
		 * In a format where these can differ, one cell cannot serve both.
		 */
		if (whole && SrFormatOf(producer->schema)->shown_as_written &&
			Overlaps(reader, path))
			part->apart = true;
		else
			reader->sources[part->first] =
				(SrColumnSource){SR_COLUMN_BY_PATH, path};
	}

	for (int i = 0; !whole && i < count; i++)
	{
		if (i < wanted->first || i >= wanted->first + wanted->count)
			reader->sources[i] = (SrColumnSource){SR_COLUMN_NONE};
	}
}

static void
CreateDecoder(SrMessagePart *part)
{
	SrMessageReader *reader = part->reader;
	MemoryContext caller = MemoryContextSwitchTo(reader->target->context);

	if (reader->sources == NULL)
		reader->sources =
			palloc(list_length(reader->columns) * sizeof(SrColumnSource));
	part->decoder = SrDecoderCreate(
		&(SrDecoderSpec){.options = &reader->target->pipeline->options->decode,
						 .desc = SrColumnsDesc(reader->columns),
						 .sources = reader->sources,
						 .check_producer = Bind,
						 .arg = part});
	MemoryContextSwitchTo(caller);
}

void
SrMessageStart(SrMessageReader *reader, const SrEvent *event)
{
	reader->payload = SrEventBytes(event, reader->target->payload);
	reader->header =
		SrEventHeader(reader->target, event, SR_HEADER_VALUE_SCHEMA);
	reader->read_for = NULL;
	reader->whole_failed = false;
}

static bool
ReadCells(SrMessagePart *part, SrError *error)
{
	SrMessageReader *reader = part->reader;

	if (reader->read_for == part)
		return true;
	if (part->decoder == NULL)
		CreateDecoder(part);
	reader->read_for = NULL;
	if (!SrDecodeCells(part->decoder, reader->payload, reader->header,
					   &reader->cells, error))
		return false;
	reader->read_for = part;
	return true;
}

/* Make the cells hold a part: with all the others if possible. */
static bool
FindCells(SrMessagePart *part, SrError *error)
{
	SrMessageReader *reader = part->reader;

	if (SR_QUICK_PATHS && list_length(reader->parts) > 1 && !part->apart &&
		!reader->whole_failed)
	{
		reader->whole_failed = !ReadCells(&reader->whole, error);

		/* A new producer may just have set the part apart. */
		if (!reader->whole_failed && !part->apart)
			return true;
	}
	return ReadCells(part, error);
}

bool
SrReadPart(SrMessagePart *part, const SrRow *base, SrRow *row, SrError *error)
{
	if (part->reader->payload == NULL)
		return true;
	return FindCells(part, error) &&
		   SrCellsToRow(&part->reader->cells, part->first, part->count, base,
						row, error);
}

/* Only in jsonb can the stored value take the place of a part. */
static bool
CheckNested(const SrMessagePart *part, int column, SrError *error)
{
	const SrColumn *described =
		list_nth(part->reader->columns, part->first + column);

	if (getBaseType(described->typid) == JSONBOID)
		return true;
	SrFail(error, ERRCODE_DATA_EXCEPTION,
		   "value for column \"%s\" has Debezium's placeholder inside",
		   described->name);
	return SrErrorHint(
		error,
		"Change the column's type to jsonb and call sr_retry, or give the source's table REPLICA IDENTITY FULL.");
}

bool
SrReadRow(SrMessagePart *part, int first, SrChange *change, SrError *error)
{
	SrCells *cells = &part->reader->cells;
	int start = 0; /* of the columns that have yet to be converted */

	if (!FindCells(part, error))
		return false;
	if (SR_QUICK_PATHS &&
		!SrMayHavePlaceholder(&cells->value, SrRowPlanWant(cells->plan)))
		return SrCellsToRow(
			cells, part->first, part->count, NULL,
			&(SrRow){change->row.values + first, change->row.nulls + first},
			error);
	for (int i = 0; i <= part->count; i++)
	{
		if (i < part->count)
		{
			int found = list_length(change->nested);
			const SrWant *want = NULL;
			const SrValue *cell = SrRowPlanCell(cells->plan, &cells->value,
												part->first + i, &want);

			if (!SrIsPlaceholder(cell))
			{
				if (want != NULL)
					SrFindNestedPlaceholders(cell, want, first + i,
											 &change->nested);
				if (list_length(change->nested) > found &&
					!CheckNested(part, i, error))
					return false;
				continue;
			}
			if (change->unchanged == NULL)
				change->unchanged =
					palloc0(part->reader->target->desc->natts * sizeof(bool));
			change->unchanged[first + i] = true;
		}
		if (!SrCellsToRow(cells, part->first + start, i - start, NULL,
						  &(SrRow){change->row.values + first + start,
								   change->row.nulls + first + start},
						  error))
			return false;
		start = i + 1;
	}
	return true;
}

bool
SrReadCell(SrMessagePart *part, const SrValue **cell, SrError *error)
{
	static const SrValue absent = {.kind = SR_VALUE_ABSENT};
	SrCells *cells = &part->reader->cells;
	const SrWant *want;

	*cell = &absent;
	if (part->reader->payload == NULL)
		return true;
	if (!FindCells(part, error))
		return false;
	*cell = SrRowPlanCell(cells->plan, &cells->value, part->first, &want);
	return true;
}

const SrType *
SrCellType(const SrMessagePart *part)
{
	if (part->reader->payload == NULL)
		return NULL;
	return FindField(part, part->reader->cells.producer, NIL);
}
