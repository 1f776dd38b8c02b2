/*
 * files.c
 *		sr_register_files: registering a set of files that import each other.
 *
 * A remote registry cannot roll back, so every file is parsed with its imports
 * before the first is sent.
 */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "base/arguments.h"
#include "base/catalog.h"
#include "base/extension.h"
#include "base/hash.h"
#include "format/format.h"
#include "format/references.h"
#include "format/wrapper.h"
#include "registry/server.h"
#include "registry/subject.h"

typedef enum Progress
{
	UNVISITED,
	VISITING,
	ORDERED
} Progress;

typedef struct SchemaFile
{
	const char *path;
	SrSubject subject;
	SrOutline outline;
	SrDraft draft;
	SrVersion version;
	Progress progress;
	List *users; /* the SrReferences to it, which await its version number */
} SchemaFile;

/* How a file comes by a name, the strongest claim first */
typedef enum Claim
{
	CLAIM_PATH,
	CLAIM_FIRST_DEFINED,
	CLAIM_DEFINED
} Claim;

typedef struct ClaimedName
{
	const char *key;
	Claim claim;
	SchemaFile *file;
	const SchemaFile *rival; /* another with the same claim, or NULL */
} ClaimedName;

typedef struct SchemaFiles
{
	List *files;
	HTAB *names;
	List *ordered;			  /* each file after those that it imports */
	const char *current_path; /* for errors */
} SchemaFiles;

static void
NameCurrentFile(void *arg)
{
	const SchemaFiles *set = arg;

	if (set->current_path != NULL)
		errcontext("file \"%s\"", set->current_path);
}

static const SrFormat *
FormatOfPath(const char *path)
{
	const char *suffix = strrchr(path, '.');

	for (int i = 0; suffix != NULL && sr_formats[i] != NULL; i++)
	{
		if (pg_strcasecmp(suffix, sr_formats[i]->file_suffix) == 0)
			return sr_formats[i];
	}
	ereport(
		ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
		errmsg("cannot tell the format of file \"%s\" from its name", path),
		errhint(
			"End the name with .avsc, .proto or .json, or pass the argument \"format\"."));
}

/* A name is looked up among the files of one format. */
static const char *
NameKey(const SchemaFile *file, const char *name)
{
	return psprintf("%s %s", file->draft.definition.format->name, name);
}

static void
AddName(SchemaFiles *set, SchemaFile *file, const char *text, Claim claim)
{
	const char *key = NameKey(file, text);
	bool found;
	ClaimedName *name = hash_search(set->names, &key, HASH_ENTER, &found);

	if (!found || claim < name->claim)
		*name = (ClaimedName){name->key, claim, file};
	else if (claim == name->claim && name->file != file)
		name->rival = file;
}

/*
 * The path as imports spell it, also if it comes from Windows or from "find ."
 */
static const char *
CleanPath(const char *given)
{
	char *path = pstrdup(given);

	for (char *at = strchr(path, '\\'); at != NULL; at = strchr(at, '\\'))
		*at = '/';
	canonicalize_path(path);
	return strncmp(path, "./", 2) == 0 ? path + 2 : path;
}

static SchemaFile *
AddFile(SchemaFiles *set, const char *path, const char *text,
		const SrFormat *format)
{
	SchemaFile *file = palloc0(sizeof(SchemaFile));
	SrDefinition *definition = &file->draft.definition;
	SrError error;
	ListCell *cell;

	file->path = CleanPath(path);
	definition->format = format != NULL ? format : FormatOfPath(path);
	definition->text = text;

	set->current_path = file->path;
	SrRefuseWrapped(definition);
	if (!definition->format->outline(file->path, text, &file->outline, &error))
		SrRaiseBadSchema(definition, &error);
	set->current_path = NULL;

	AddName(set, file, file->path, CLAIM_PATH);
	foreach(cell, file->outline.defined)
		AddName(set, file, lfirst(cell),
				foreach_current_index(cell) == 0 ? CLAIM_FIRST_DEFINED
												 : CLAIM_DEFINED);
	set->files = lappend(set->files, file);
	return file;
}

/*
 * NULL if no other file has the import.  It may be built in; if it is not,
 * parsing will say so.
 */
static SchemaFile *
FindImported(const SchemaFiles *set, const SchemaFile *file,
			 const SrImport *import)
{
	for (int i = 0; i < lengthof(import->sought) && import->sought[i] != NULL;
		 i++)
	{
		const char *key = NameKey(file, import->sought[i]);
		const ClaimedName *name =
			hash_search(set->names, &key, HASH_FIND, NULL);

		if (name == NULL)
			continue;
		if (name->rival != NULL)
			ereport(ERROR, errcode(SR_ERRCODE_BAD_SCHEMA),
					errmsg("\"%s\" may be in file \"%s\" or in file \"%s\"",
						   import->sought[i], name->file->path,
						   name->rival->path),
					errhint("Leave one of them out of the call."));
		return name->file != file ? name->file : NULL;
	}
	return NULL;
}

/* JSON Schema looks a reference up without the dots that start its name. */
static const char *
WithoutDots(const char *name)
{
	while (strncmp(name, "./", 2) == 0 || strncmp(name, "../", 3) == 0)
		name = strchr(name, '/') + 1;
	return name;
}

/* Returns the file's reference of that name, which may be an earlier one. */
static SrReference *
AddReference(SchemaFile *file, SrReference *reference)
{
	List **references = &file->draft.definition.references;
	ListCell *cell;

	CHECK_FOR_INTERRUPTS();
	foreach(cell, *references)
	{
		SrReference *known = lfirst(cell);

		if (strcmp(WithoutDots(known->name), WithoutDots(reference->name)) != 0)
			continue;
		if (known->text != reference->text)
			ereport(
				ERROR, errcode(SR_ERRCODE_BAD_SCHEMA),
				errmsg("reference \"%s\" stands for two different files",
					   reference->name),
				errdetail("Their subjects are \"%s\" and \"%s\".",
						  known->subject, reference->subject),
				errhint(
					"A registry knows a reference only by its name. Rename one of the files."));
		if (strcmp(known->name, reference->name) == 0)
			return known;
	}
	if (list_length(*references) >= SR_MAX_REFERENCES)
		ereport(
			ERROR, errcode(SR_ERRCODE_LIMIT),
			errmsg("schema has more than %d references", SR_MAX_REFERENCES));
	*references = lappend(*references, reference);
	return reference;
}

static void
AddImport(SchemaFile *file, SchemaFile *imported, const char *name)
{
	SrReference *reference = palloc(sizeof(SrReference));
	ListCell *cell;

	if (SrKindOf(&file->subject) == SR_REGISTRY_GLUE &&
		file->draft.definition.format->inline_references == NULL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("AWS Glue has no schema references"),
				errhint("Copy what this file needs from \"%s\" into it.",
						imported->path));

	*reference = (SrReference){.name = name,
							   .subject = imported->subject.name,
							   .text = imported->draft.definition.text};
	imported->users = lappend(imported->users, reference);
	foreach(cell, imported->draft.definition.references)
		AddReference(file, lfirst(cell));
	file->draft.direct_references = list_append_unique_ptr(
		file->draft.direct_references, AddReference(file, reference));
}

/* Warnings are left for when the file is registered. */
static void
CheckFile(const SchemaFile *file)
{
	MemoryContext scratch = AllocSetContextCreate(
		CurrentMemoryContext, "schema_registry file", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	SrError error;

	if (SrSchemaParse(&file->draft.definition, SR_STRICT, &error) == NULL)
		SrRaiseBadSchema(&file->draft.definition, &error);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
}

/* Give the file its references, and put it in order after their files. */
static void
Visit(SchemaFiles *set, SchemaFile *file)
{
	ListCell *cell;

	check_stack_depth();
	if (file->progress == ORDERED)
		return;
	file->progress = VISITING;
	set->current_path = file->path;
	foreach(cell, file->outline.imports)
	{
		const SrImport *import = lfirst(cell);
		SchemaFile *imported = FindImported(set, file, import);

		if (imported == NULL)
			continue;
		if (imported->progress == VISITING)
			ereport(
				ERROR, errcode(SR_ERRCODE_BAD_SCHEMA),
				errmsg("files \"%s\" and \"%s\" need each other",
					   imported->path, file->path),
				errhint(
					"A reference must be registered first, so put both in one file."));
		Visit(set, imported);
		set->current_path = file->path;
		AddImport(file, imported,
				  import->name != NULL ? import->name
				  : imported->outline.defined != NIL
					  ? linitial(imported->outline.defined)
					  : imported->path);
	}
	CheckFile(file);
	file->progress = ORDERED;
	set->ordered = lappend(set->ordered, file);
}

static SrDraft
DraftToSend(const SchemaFile *file)
{
	const SrDefinition *given = &file->draft.definition;
	SrDefinition direct = {.text = given->text,
						   .references = file->draft.direct_references};

	if (SrKindOf(&file->subject) == SR_REGISTRY_GLUE &&
		given->references != NIL)
		return (SrDraft){
			{given->format, given->format->inline_references(given)}};

	/*
	 * The registry's text of an import may be laid out differently from ours.
	 */
	return SrDraftWithReferences(&file->subject, given->format, given->text,
								 SrDefinitionCopy(&direct).references);
}

static void
RegisterFile(SchemaFile *file)
{
	MemoryContext scratch = AllocSetContextCreate(
		CurrentMemoryContext, "schema_registry file", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	SrDraft draft = DraftToSend(file);
	ListCell *cell;

	/* Not every registry says which version it made. */
	file->version = SrRegister(&file->subject, &draft);
	if (file->version.number == 0 &&
		!SrMethodsOf(&file->subject)
			 ->find_version(&file->subject, &draft, &file->version))
		SrRaiseUnknownVersion(&file->subject, SR_LATEST_VERSION);
	foreach(cell, file->users)
		((SrReference *) lfirst(cell))->version = file->version.number;
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
}

typedef struct TakenSubject
{
	const char *name;
	const char *path;
} TakenSubject;

/* Both lists are of SrReferences, with a path as the name. */
static void
AddFiles(SchemaFiles *set, List *texts, List *subjects, const SrFormat *format,
		 const char *registry, const char *server)
{
	HTAB *taken =
		SrHashCreateByString("schema_registry subjects", sizeof(TakenSubject));
	ListCell *cell;

	foreach(cell, subjects)
	{
		const char *path = ((SrReference *) lfirst(cell))->name;

		CHECK_FOR_INTERRUPTS();
		if (SrFindReference(texts, path) == NULL)
			ereport(
				ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg(
					"\"subjects\" names \"%s\", which is not among the files",
					path));
	}
	foreach(cell, texts)
	{
		const SrReference *given = lfirst(cell);
		const SrReference *chosen = SrFindReference(subjects, given->name);
		SchemaFile *file = AddFile(set, given->name, given->text, format);
		TakenSubject *other;
		bool found;

		CHECK_FOR_INTERRUPTS();
		file->subject = SrChosenSubject(
			chosen != NULL ? chosen->text : file->path, registry, server);
		other = hash_search(taken, &file->subject.name, HASH_ENTER, &found);
		if (found)
			ereport(
				ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("files \"%s\" and \"%s\" both have the subject \"%s\"",
					   other->path, given->name, other->name));
		other->path = given->name;
	}
}

static void
PutFile(FunctionCallInfo fcinfo, const SchemaFile *file)
{
	const SrVersion *version = &file->version;

	SrPutRow(
		(ReturnSetInfo *) fcinfo->resultinfo,
		SR_ARGS(SrTextArg(file->path), SrTextArg(file->subject.name),
				SrIntArg(version->number),
				version->has_id ? SrBigintArg(version->id) : SrNullArg(INT8OID),
				version->has_uuid
					? SrDatumArg(UUIDOID, UUIDPGetDatum(&version->uuid))
					: SrNullArg(UUIDOID)));
}

/*
 * Register each file under a subject, with references to those that it imports.
 */
SR_FUNCTION(sr_register_files);
Datum
sr_register_files(PG_FUNCTION_ARGS)
{
	Jsonb *files = DatumGetJsonbP(SrRequiredDatum(fcinfo, 0, "files"));
	Jsonb *subjects = PG_ARGISNULL(1) ? NULL : PG_GETARG_JSONB_P(1);
	const char *format = SrOptionalText(fcinfo, 2);
	SchemaFiles set = {.names = SrHashCreateByString("schema_registry files",
													 sizeof(ClaimedName))};
	ErrorContextCallback context = {error_context_stack, NameCurrentFile, &set};
	ListCell *cell;

	InitMaterializedSRF(fcinfo, 0);
	error_context_stack = &context;
	AddFiles(&set, SrReferencesParse(files, SR_PATHS_TO_TEXTS),
			 SrReferencesParse(subjects, SR_PATHS_TO_SUBJECTS),
			 format != NULL ? SrFormatParse(format) : NULL,
			 SrOptionalText(fcinfo, 3), SrOptionalText(fcinfo, 4));
	foreach(cell, set.files)
		Visit(&set, lfirst(cell));
	foreach(cell, set.ordered)
	{
		SchemaFile *file = lfirst(cell);

		set.current_path = file->path;
		RegisterFile(file);
		PutFile(fcinfo, file);
	}
	error_context_stack = context.previous;
	PG_RETURN_VOID();
}
