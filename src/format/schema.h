/*
 * schema.h
 *		Schema text, and the types that it defines.
 */
#ifndef SR_FORMAT_SCHEMA_H
#define SR_FORMAT_SCHEMA_H

#include "base/text.h"
#include "type/type.h"

typedef struct SrFormat SrFormat; /* see format.h */

typedef struct SrReference
{
	const char *name;	 /* Avro full name, import path or $ref target */
	const char *subject; /* may be NULL */
	int version;
	const char *text;
} SrReference;

/* The first one in the list that has this name, or NULL */
extern SrReference *SrFindReference(List *references, const char *name);

/* A schema as a registry holds it */
typedef struct SrDefinition
{
	const SrFormat *format; /* NULL if the registry did not say */
	const char *text;
	List *references; /* SrReferences at every depth, dependencies first */
	bool encrypted;	  /* has rules that encrypt fields or the whole body */
} SrDefinition;

/* A copy, with all its parts, in the current memory context */
extern SrDefinition SrDefinitionCopy(const SrDefinition *definition);

typedef enum SrStrictness
{
	SR_LENIENT, /* for stored schemas: refuse only what decoding cannot use */
	SR_STRICT	/* for new ones: refuse what the format's specification does */
} SrStrictness;

typedef struct SrSchema
{
	SrDefinition definition; /* with its format stated */
	const SrType *root;		 /* Protobuf: the first message, or NULL */
	void *native;			 /* for the format's own use */
	List *warnings; /* from a strict parse: messages about likely mistakes */
} SrSchema;

/*
 * Parse a copy of the definition in the current memory context, which then
 * owns all of it.  Returns NULL for an unusable schema.  Reads no setting.
 */
extern SrSchema *SrSchemaParse(const SrDefinition *definition,
							   SrStrictness strictness, SrError *error);

/*
 * The same, but raises any warnings, and the error with the name if not NULL.
 */
extern SrSchema *SrSchemaRequire(const SrDefinition *definition,
								 SrStrictness strictness, const char *name);

/* Raise a parser's error, with a hint if the text is of another format. */
extern void SrRaiseBadSchema(const SrDefinition *definition, SrError *error)
	__attribute__((noreturn));

/* Something that a text needs from another file */
typedef struct SrImport
{
	const char
		*name; /* for its reference; if NULL, the file's first defined name */
	const char
		*sought[2]; /* a path or a defined name; the second may be NULL */
} SrImport;

/* What one file of a set has to do with the others */
typedef struct SrOutline
{
	List *defined; /* the names, besides its path, that it can be imported by */
	List *imports;
} SrOutline;

/* These keep the strings that they are given. */
extern void SrOutlineDefine(SrOutline *outline, const char *name);
extern void SrOutlineImport(SrOutline *outline, const char *name,
							const char *sought, const char *or_else);

/* The text without a byte-order mark */
static inline const char *
SrSchemaText(const char *text)
{
	return text + SrByteOrderMarkLength(text, strnlen(text, 3));
}

#endif
