/*
 * loader.c
 *		Loading a Protobuf schema's file, and those that it imports.
 */
#include "postgres.h"

#include "common/string.h"
#include "miscadmin.h"

#include "base/hash.h"
#include "format/protobuf/linker.h"
#include "format/protobuf/map_entry.h"
#include "format/protobuf/parser.h"
#include "format/protobuf/schema.h"
#include "format/protobuf/wire.h"

/*
 * Of all files together.  Registries stop at 1 MB a file, and dense text takes
 * over a hundred times its size in memory.
 */
#define MAX_TEXT_MB 4

typedef struct Loader
{
	SrProtoSchema *schema;
	List *references;
	SrStrictness strictness;
	HTAB *comments;
	List *open_files; /* the chain of imports that is being followed */
	size_t text_size;
	const char *culprit; /* the import that is at fault, if one is */
	SrError *error;
} Loader;

static bool LoadFile(Loader *loader, SrProtoFile *file, const char *text);

static SrProtoFile *
FindFile(List *files, const char *name)
{
	ListCell *cell;

	foreach(cell, files)
	{
		SrProtoFile *file = lfirst(cell);

		if (file->name != NULL && strcmp(file->name, name) == 0)
			return file;
	}
	return NULL;
}

/* Sets *file to NULL if neither a reference nor a built-in has that name. */
static bool
LoadImport(Loader *loader, const char *name, SrProtoFile **file)
{
	const SrReference *reference;
	SrFileDescriptor *builtin;

	CHECK_FOR_INTERRUPTS();
	*file = FindFile(loader->schema->files, name);
	if (*file != NULL)
		return true;
	if (FindFile(loader->open_files, name) != NULL)
		return SrFail(loader->error, SR_ERRCODE_BAD_SCHEMA,
					  "its import of \"%s\" makes a cycle", name);
	if (list_length(loader->open_files) > SR_PROTO_MAX_NESTING)
		return SrFail(loader->error, SR_ERRCODE_LIMIT,
					  "imports are nested more than %d levels deep",
					  SR_PROTO_MAX_NESTING);

	reference = SrFindReference(loader->references, name);
	builtin = reference == NULL ? SrProtoBuiltin(name) : NULL;
	if (reference == NULL && builtin == NULL)
		return true;
	*file = palloc0(sizeof(SrProtoFile));
	(*file)->name = name;
	(*file)->descriptor = builtin;
	(*file)->builtin = builtin != NULL;
	if (LoadFile(loader, *file, reference != NULL ? reference->text : NULL))
		return true;
	if (loader->culprit == NULL)
		loader->culprit = name;
	return false;
}

/* Such as google/protobuf/java_features.proto, which defines only options */
static bool
IsFeatureFile(const char *name)
{
	return strncmp(name, "google/protobuf/", strlen("google/protobuf/")) == 0 &&
		   pg_str_endswith(name, "_features.proto");
}

/* A stored schema may lack an import, so long as no field needs it. */
static bool
LoadImports(Loader *loader, SrProtoFile *file, const char **missing)
{
	const SrFileDescriptor *descriptor = file->descriptor;
	SrProtoFile **imports =
		palloc(sizeof(SrProtoFile *) * descriptor->n_dependency);

	for (size_t i = 0; i < descriptor->n_dependency; i++)
	{
		const char *name = descriptor->dependency[i];

		if (!LoadImport(loader, name, &imports[i]))
			return false;
		if (imports[i] != NULL)
			file->imports = list_append_unique_ptr(file->imports, imports[i]);
		else if (*missing == NULL && !IsFeatureFile(name))
			*missing = name;
	}
	for (size_t i = 0; i < descriptor->n_public_dependency; i++)
	{
		uint32 position = descriptor->public_dependency[i];

		if (position < descriptor->n_dependency && imports[position] != NULL)
			file->public_imports =
				list_append_unique_ptr(file->public_imports, imports[position]);
	}
	if (*missing != NULL && loader->strictness == SR_STRICT)
		return SrFail(loader->error, SR_ERRCODE_BAD_SCHEMA,
					  "no reference supplies the import \"%s\"", *missing);
	return true;
}

static SrFileDescriptor *
ReadText(Loader *loader, const char *text)
{
	SrFileDescriptor *file;

	loader->text_size += strlen(text);
	if (loader->text_size > (size_t) MAX_TEXT_MB * 1024 * 1024)
	{
		SrFail(loader->error, SR_ERRCODE_LIMIT,
			   "with its imports, the schema is larger than %d MB",
			   MAX_TEXT_MB);
		return NULL;
	}
	if (SrProtoIsSerialized(text))
		return SrProtoDeserialize(text, loader->error);
	file =
		SrProtoParse(text, loader->strictness, loader->comments, loader->error);
	if (file != NULL)
		SrProtoRestoreMaps(file);
	return file;
}

/* A built-in has no text, and has its descriptor already. */
static bool
LoadFile(Loader *loader, SrProtoFile *file, const char *text)
{
	SrProtoLinker linker = {
		.schema = loader->schema,
		.file = file,
		.strict = loader->strictness == SR_STRICT,
		.comments = loader->comments,
		.error = loader->error,
	};

	if (text != NULL)
		file->descriptor = ReadText(loader, SrSchemaText(text));
	if (file->descriptor == NULL)
		return false;

	loader->open_files = lappend(loader->open_files, file);
	if (!LoadImports(loader, file, &linker.missing_import))
		return false;
	loader->open_files = list_delete_last(loader->open_files);
	loader->schema->files = lappend(loader->schema->files, file);
	return SrProtoLinkFile(&linker);
}

static int
CompareFullNames(const ListCell *a, const ListCell *b)
{
	return strcmp(((const SrType *) lfirst(a))->name,
				  ((const SrType *) lfirst(b))->name);
}

/* The messages of a file at every depth, by full name */
static List *
SortMessages(const SrProtoFile *file)
{
	List *all = list_copy(file->messages);

	for (int i = 0; i < list_length(all); i++)
		all = list_concat(all, SrProtoMessageOf(list_nth(all, i))->messages);
	list_sort(all, CompareFullNames);
	return all;
}

/* protoc accepts a blank file, but registering one is always a mistake. */
static bool
CheckNotBlank(const char *text, SrError *error)
{
	if (text[strspn(text, " \t\n\r\f\v")] != '\0')
		return true;
	return SrFail(error, SR_ERRCODE_BAD_SCHEMA, "the text is empty");
}

bool
SrProtoSchemaParse(SrSchema *schema, SrStrictness strictness, SrError *error)
{
	SrProtoSchema *native = palloc0(sizeof(SrProtoSchema));
	Loader loader = {
		.schema = native,
		.references = schema->definition.references,
		.strictness = strictness,
		.comments = SrHashCreate("Protobuf comments", sizeof(void *),
								 sizeof(SrProtoComment)),
		.error = error,
	};
	const char *text = schema->definition.text;
	const SrProtoFile *indexed;
	bool loaded;

	native->file = palloc0(sizeof(SrProtoFile));
	native->symbols = SrProtoSymbolsCreate();
	loaded = (strictness == SR_LENIENT ||
			  CheckNotBlank(SrSchemaText(text), error)) &&
			 LoadFile(&loader, native->file, text);
	hash_destroy(loader.comments);
	if (!loaded)
	{
		error->message =
			loader.culprit == NULL
				? psprintf("invalid Protobuf schema: %s", error->message)
				: psprintf("invalid Protobuf import \"%s\": %s", loader.culprit,
						   error->message);
		return false;
	}

	native->sorted_messages = SortMessages(native->file);
	schema->native = native;
	indexed = SrProtoIndexedFile(schema);
	schema->root = indexed->messages ? linitial(indexed->messages) : NULL;
	return true;
}

/*
 * An import is relative to a folder, which may be any of those above the file.
 */
bool
SrProtoOutline(const char *path, const char *text, SrOutline *outline,
			   SrError *error)
{
	Loader loader = {
		.strictness = SR_LENIENT,
		.comments = SrHashCreate("Protobuf comments", sizeof(void *),
								 sizeof(SrProtoComment)),
		.error = error,
	};
	const SrFileDescriptor *file = ReadText(&loader, SrSchemaText(text));

	hash_destroy(loader.comments);
	if (file == NULL)
		return false;
	for (const char *at = strchr(path, '/'); at != NULL;
		 at = strchr(at + 1, '/'))
		SrOutlineDefine(outline, at + 1);
	for (size_t i = 0; i < file->n_dependency; i++)
		SrOutlineImport(outline, file->dependency[i], file->dependency[i],
						NULL);
	return true;
}
