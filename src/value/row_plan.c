/*
 * row_plan.c
 *		Planning where each column of a row gets its value.
 */
#include "postgres.h"

#include "type/column.h"
#include "type/field_search.h"
#include "value/outlet.h"
#include "value/row_plan.h"

static inline bool
GoesByName(const SrRowPlan *plan, int position)
{
	return !TupleDescAttr(plan->desc, position)->attisdropped &&
		   (plan->sources[position].mode == SR_COLUMN_BY_NAME ||
			plan->sources[position].mode == SR_COLUMN_UNREAD);
}

static inline char *
ColumnName(const SrRowPlan *plan, int position)
{
	return NameStr(TupleDescAttr(plan->desc, position)->attname);
}

/* An array's items and a composite's fields tell keys apart too. */
static void
MarkAsKey(SrDatumType *target)
{
	if (target == NULL)
		return;
	target->is_key = true;
	MarkAsKey(target->element);
	for (int i = 0; target->fields != NULL && i < target->fields->desc->natts;
		 i++)
		MarkAsKey(target->fields->targets[i]);
}

static SrRowPlan *
CreatePlan(TupleDesc desc, const SrColumnSource *sources)
{
	SrRowPlan *plan = palloc0(sizeof(SrRowPlan));

	plan->context = CurrentMemoryContext;
	plan->desc = desc;
	plan->sources = palloc0(sizeof(SrColumnSource) * desc->natts);
	plan->targets = palloc0(sizeof(SrDatumType *) * desc->natts);
	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(desc, i);
		ListCell *cell;

		if (sources != NULL)
		{
			plan->sources[i] = sources[i];
			plan->sources[i].path = NIL;
			plan->must_match |= sources[i].must_match;
			foreach(cell, sources[i].path)
				plan->sources[i].path =
					lappend(plan->sources[i].path, pstrdup(lfirst(cell)));
		}
		if (attribute->attisdropped ||
			plan->sources[i].mode == SR_COLUMN_UNREAD)
			continue;
		plan->targets[i] = palloc(sizeof(SrDatumType));
		SrDatumTypeInit(plan->targets[i], attribute->atttypid,
						attribute->atttypmod);
		if (plan->sources[i].is_key)
			MarkAsKey(plan->targets[i]);
	}

	/*
	 * Match by name if any column asks for it, or if no column is read at all.
	 */
	plan->by_name = desc->natts > 0;
	for (int i = 0; i < desc->natts; i++)
	{
		if (plan->sources[i].mode == SR_COLUMN_BY_NAME &&
			!TupleDescAttr(desc, i)->attisdropped)
		{
			plan->by_name = true;
			break;
		}
		if (plan->sources[i].mode == SR_COLUMN_BY_PATH ||
			plan->sources[i].mode == SR_COLUMN_NONE)
			plan->by_name = false;
	}
	return plan;
}

/* For each column, the path of its field in the record, or NIL */
static List **
MatchByName(const SrRowPlan *plan, const SrType *record)
{
	const char **names = palloc0(sizeof(char *) * plan->desc->natts);
	List **paths = palloc0(sizeof(List *) * plan->desc->natts);

	if (record == NULL || !plan->by_name)
		return paths;
	for (int i = 0; i < plan->desc->natts; i++)
	{
		if (GoesByName(plan, i))
			names[i] = ColumnName(plan, i);
	}
	SrMatchColumns(record, plan->desc->natts, names, paths);
	return paths;
}

static void
AddPath(SrBinding *binding, SrPath path)
{
	binding->paths = lappend(
		binding->paths, memcpy(palloc(sizeof(SrPath)), &path, sizeof(SrPath)));
}

static SrPath
PathOfSource(const SrColumnSource *source)
{
	SrPath path = SrPathCreate(source->path, false);

	if (source->is_member)
		path.steps[path.nsteps - 1].any_case =
			path.steps[path.nsteps - 1].snake_case = true;
	return path;
}

/* Move the first stage's columns to the front, and keep the order otherwise. */
static void
OrderByStage(const SrRowPlan *plan, SrBinding *binding)
{
	for (int i = 0; i < binding->ncolumns; i++)
	{
		SrBoundColumn column = binding->columns[i];
		SrBoundColumn *place = &binding->columns[binding->nfirst];

		if (!bms_is_member(column.position, plan->first))
			continue;
		memmove(place + 1, place,
				sizeof(SrBoundColumn) * (i - binding->nfirst));
		*place = column;
		binding->nfirst++;
	}
}

static SrBinding *
CreateBinding(SrRowPlan *plan, const SrType *record)
{
	SrBinding *binding = palloc0(offsetof(SrBinding, columns) +
								 sizeof(SrBoundColumn) * plan->desc->natts);
	List **matches = MatchByName(plan, record);
	bool has_other_keys = record == NULL || record->open;

	binding->record = record;
	binding->matches_none = plan->by_name && !plan->nested && record != NULL &&
							record->nfields > (record->open ? 1 : 0);
	for (int i = 0; i < plan->desc->natts; i++)
	{
		const SrColumnSource *source = &plan->sources[i];
		SrBoundColumn column = {
			i,
			-1,
			true,
			.target = plan->targets[i],
			.as_written = source->as_written,
			.fallback = source->fallback,
			.untyped = source->mode == SR_COLUMN_BY_PATH &&
					   (source->is_member || source->from_connect)};

		binding->matches_none &= matches[i] == NIL;
		if (TupleDescAttr(plan->desc, i)->attisdropped)
			continue;

		if (source->mode == SR_COLUMN_BY_PATH)
			column.path = PathOfSource(source);
		else if (matches[i] != NIL)
			column.path = SrPathCreate(matches[i], false);
		else
		{
			column.path = SrPathCreate(list_make1(ColumnName(plan, i)), true);
			column.found = GoesByName(plan, i) && has_other_keys;
		}

		/* A view's unread columns keep their paths. */
		if (source->mode != SR_COLUMN_BY_PATH && source->path != NIL)
			AddPath(binding, PathOfSource(source));
		else if (column.found)
			AddPath(binding, column.path);
		if (column.target == NULL)
			continue;

		if (record != NULL && column.found && column.path.nsteps == 1 &&
			!column.untyped)
			column.field = SrTypeFindField(record, column.path.steps[0].name,
										   column.path.steps[0].length);
		binding->columns[binding->ncolumns++] = column;
	}
	OrderByStage(plan, binding);
	return binding;
}

SrBinding *
SrRowPlanBinding(SrRowPlan *plan, const SrType *record)
{
	MemoryContext caller;
	ListCell *cell;

	foreach(cell, plan->bindings)
	{
		if (((SrBinding *) lfirst(cell))->record == record)
			return lfirst(cell);
	}
	caller = MemoryContextSwitchTo(plan->context);
	plan->bindings = lappend(plan->bindings, CreateBinding(plan, record));
	MemoryContextSwitchTo(caller);
	return llast(plan->bindings);
}

/*
 * The column that takes all of a value whose type is not a record, or -1.
 * Maps, and unions of records, can as well spread over columns by name.
 */
static int
FindValueColumn(const SrRowPlan *plan, const SrType *type)
{
	bool has_members = type->kind == SR_KIND_MAP;
	int found = -1;
	Oid typid;

	for (int i = 0; i < plan->desc->natts; i++)
	{
		if (GoesByName(plan, i) &&
			pg_strcasecmp(ColumnName(plan, i), SR_VALUE_COLUMN) == 0)
			found = i;
	}
	if (found < 0)
		return -1;

	for (int branch = 0; branch < type->nbranches; branch++)
	{
		List **matches;

		if (!SrTypeIsRecord(type->branches[branch]))
			continue;
		has_members = true;
		matches = MatchByName(plan, type->branches[branch]);
		for (int i = 0; i < plan->desc->natts; i++)
		{
			if (i != found && matches[i] != NIL)
				return -1;
		}
	}
	typid = TupleDescAttr(plan->desc, found)->atttypid;
	return !has_members || typid == JSONBOID || typid == JSONOID ? found : -1;
}

static void
UseValueColumn(SrRowPlan *plan, int position)
{
	for (int i = 0; i < plan->desc->natts; i++)
	{
		if (plan->sources[i].mode == SR_COLUMN_BY_NAME)
			plan->sources[i] = (SrColumnSource){
				i == position ? SR_COLUMN_BY_PATH : SR_COLUMN_NONE, NIL};
	}
	plan->by_name = false;
}

/* Without a schema there are no fields to match, so each column is a member. */
static void
UseMembers(SrRowPlan *plan, const SrType *type)
{
	int whole = FindValueColumn(plan, &(SrType){SR_KIND_MAP});

	for (int i = 0; i < plan->desc->natts; i++)
	{
		if (i == whole)
			plan->sources[i] = (SrColumnSource){SR_COLUMN_BY_PATH};
		else if (GoesByName(plan, i))
			plan->sources[i] = (SrColumnSource){
				SR_COLUMN_BY_PATH, list_make1(ColumnName(plan, i)),
				.is_member = true, .from_connect = type->from_connect};
	}
	plan->by_name = false;
	plan->must_match = whole < 0;
}

bool
SrFailNoColumn(const SrType *record, SrError *error)
{
	if (record == NULL)
		return SrFail(
			error, ERRCODE_DATA_EXCEPTION,
			"value is not a record, and the row type has no column \"%s\"",
			SR_VALUE_COLUMN);
	return SrFail(error, ERRCODE_DATA_EXCEPTION,
				  "no column of the row type matches a field of \"%s\"",
				  SrTypeName(record));
}

SrRowPlan *
SrRowPlanCreate(const SrType *type, TupleDesc desc,
				const SrColumnSource *sources, SrError *error)
{
	SrRowPlan *plan = CreatePlan(desc, sources);

	type = SrTypeUnwrap(type);
	if (plan->by_name && type->schemaless)
		UseMembers(plan, type);
	else if (plan->by_name && !SrTypeIsRecord(type))
	{
		int position = FindValueColumn(plan, type);

		if (position >= 0)
			UseValueColumn(plan, position);
	}
	plan->want = SrWantForRow(plan, type);

	if (plan->last->matches_none && !type->open)
	{
		SrFailNoColumn(type, error);
		return NULL;
	}
	return plan;
}

const SrWant *
SrRowPlanWant(const SrRowPlan *plan)
{
	return plan->want;
}

void
SrRowPlanStopEarly(SrRowPlan *plan)
{
	/* A want with fields was made for this plan alone. */
	if (plan->want->fields != NULL)
		unconstify(SrWant *, plan->want)->stops_early = true;
}

void
SrRowPlanPutFirst(SrRowPlan *plan, const Bitmapset *positions)
{
	ListCell *cell;

	Assert(plan->first == NULL);
	plan->first = positions;
	foreach(cell, plan->bindings)
		OrderByStage(plan, lfirst(cell));
}

SrOutlet *
SrRowPlanOfferOutlets(const SrRowPlan *plan)
{
	const SrBinding *binding = linitial(plan->bindings);
	const SrType *record = binding->record;
	SrOutlet *outlets;
	int *users;

	if (record == NULL || record->open || binding->nlayers != 1 ||
		plan->want->fields == NULL)
		return NULL;

	outlets = palloc0(sizeof(SrOutlet) * record->nfields);
	users = palloc0(sizeof(int) * record->nfields);
	for (int i = 0; i < binding->ncolumns; i++)
	{
		const SrBoundColumn *column = &binding->columns[i];
		const SrStep *step = column->path.steps;
		int field = column->found && column->path.nsteps > 0
						? SrTypeFindField(record, step->name, step->length)
						: -1;

		if (field < 0)
			continue;
		outlets[field] = (SrOutlet){
			++users[field] == 1 && column->field >= 0 ? column->target : NULL,
			column->position};
	}
	pfree(users);
	return outlets;
}

void
SrRowPlanUseOutlets(SrRowPlan *plan, const SrOutlet *outlets)
{
	const SrBinding *all = linitial(plan->bindings);
	SrBinding *rest = palloc(offsetof(SrBinding, columns) +
							 sizeof(SrBoundColumn) * all->ncolumns);

	memcpy(rest, all, offsetof(SrBinding, columns));
	rest->ncolumns = rest->nfirst = 0;
	for (int i = 0; i < all->ncolumns; i++)
	{
		const SrBoundColumn *column = &all->columns[i];

		if (column->field >= 0 && outlets[column->field].taken)
			continue;
		rest->nfirst += i < all->nfirst;
		rest->columns[rest->ncolumns++] = *column;
	}
	plan->past_outlets = rest;
}

SrRowPlan *
SrCompositePlanCreate(TupleDesc desc)
{
	SrRowPlan *plan = CreatePlan(desc, NULL);

	plan->nested = true;
	SrRowTypeStampInit(&plan->stamp, desc);
	plan->layout = SrTupleLayoutCreate(desc);
	return plan;
}
