/*
 * json_tree.c
 *		JSON text as one of jansson's trees.
 *
 * jansson's parser makes each object by calling json_object(), and the server
 * exports a function of that name.  Unless jansson was linked with -Bsymbolic,
 * which its CMake build leaves out, the dynamic linker prefers the server's.
 * So we read objects and arrays here, and give jansson only the scalars.
 */
#include "postgres.h"

#include <dlfcn.h>
#include <math.h>

#include "miscadmin.h"

#include "base/json_tree.h"

#define MAX_DEPTH 2048
#define SCALAR_FLAGS (JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL)

typedef struct Parser
{
	const char *start;
	const char *at;
	const char *end;
	const char *title;
	SrUnholdable unholdable;
	SrError *error;

	/* These own all that has been read, so that an error leaks nothing. */
	json_t *root;
	json_t *held; /* an array of members' names, and of what is left out */
} Parser;

static bool ReadContents(Parser *parser, json_t *value, int depth);

static void __attribute__((noreturn)) RaiseOutOfMemory(void)
{
	ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
}

static json_t *
Allocated(json_t *value)
{
	if (value == NULL)
		RaiseOutOfMemory();
	return value;
}

static void
Append(json_t *array, json_t *value)
{
	if (json_array_append_new(array, value) != 0)
		RaiseOutOfMemory();
}

/* Asks the library that has json_array for its own json_object. */
static json_t *
NewObject(void)
{
	static json_t *(*create)(void);
	Dl_info library;

	if (create == NULL && dladdr(json_array, &library) != 0)
		create = dlsym(dlopen(library.dli_fname, RTLD_NOW), "json_object");
	if (create == NULL)
		elog(ERROR, "could not find jansson's json_object()");
	return create();
}

static bool
Fail(Parser *parser, const char *problem)
{
	int line = 1;
	int column = 1;

	/* pg_mbstrlen would raise an error for a reply that is not UTF-8. */
	for (const char *at = parser->start; at < parser->at; at++)
	{
		bool starts_character = (*at & 0xC0) != 0x80;

		line += *at == '\n';
		column = *at == '\n' ? 1 : column + starts_character;
	}
	return SrFail(parser->error, SR_ERRCODE_BAD_SCHEMA,
				  "%s is not valid JSON: %s at line %d, column %d",
				  parser->title, problem, line, column);
}

/* The first byte of the next token.  An unclosed comment counts as a token. */
static char
Peek(Parser *parser)
{
	for (;;)
	{
		const char *at = parser->at += strspn(parser->at, " \t\r\n");
		const char *close;

		if (at[0] == '/' && at[1] == '/')
			parser->at += strcspn(at, "\r\n");
		else if (at[0] == '/' && at[1] == '*' &&
				 (close = strstr(at + 2, "*/")) != NULL)
			parser->at = close + 2;
		else
			return *at;
	}
}

static bool
Take(Parser *parser, char token)
{
	bool is_next = Peek(parser) == token;

	parser->at += is_next;
	return is_next;
}

/* For a number that jansson has found well-formed, but too large */
static bool
ReadLargeNumber(Parser *parser, json_t **value)
{
	char *end;
	double number = strtod(parser->at, &end);

	if (isinf(number) && parser->unholdable == SR_REFUSE_UNHOLDABLE)
		return Fail(parser, "real number overflow");
	*value = Allocated(isinf(number) ? json_null() : json_real(number));
	parser->at = end;
	return true;
}

static bool
ReadScalar(Parser *parser, json_t **value)
{
	json_error_t problem;

	*value = json_loadb(parser->at, parser->end - parser->at, SCALAR_FLAGS,
						&problem);
	if (*value != NULL)
	{
		parser->at += problem.position;
		return true;
	}
	if (json_error_code(&problem) == json_error_out_of_memory)
		RaiseOutOfMemory();
	if (json_error_code(&problem) == json_error_numeric_overflow)
		return ReadLargeNumber(parser, value);
	return Fail(parser, problem.text);
}

/* A scalar, or an object or array that is still empty */
static bool
BeginValue(Parser *parser, json_t **value)
{
	CHECK_FOR_INTERRUPTS();
	if (Take(parser, '{'))
		*value = Allocated(NewObject());
	else if (Take(parser, '['))
		*value = Allocated(json_array());
	else
		return ReadScalar(parser, value);
	return true;
}

static bool
ReadItem(Parser *parser, json_t *array, int depth)
{
	json_t *item = NULL;

	if (!BeginValue(parser, &item))
		return false;
	Append(array, item);
	return ReadContents(parser, item, depth + 1);
}

static bool
ReadMember(Parser *parser, json_t *object, int depth)
{
	json_t *name = NULL;
	json_t *value = NULL;
	bool has_nul;

	if (Peek(parser) != '"')
		return Fail(parser, "a member's name expected");
	if (!ReadScalar(parser, &name))
		return false;
	Append(parser->held, name);
	has_nul = strlen(json_string_value(name)) != json_string_length(name);
	if (has_nul && parser->unholdable == SR_REFUSE_UNHOLDABLE)
		return Fail(parser, "NUL byte in object key not supported");
	if (!Take(parser, ':'))
		return Fail(parser, "':' expected");
	if (!BeginValue(parser, &value))
		return false;

	if (has_nul)
		Append(parser->held, value);
	else
	{
		if (json_object_set_new_nocheck(object, json_string_value(name),
										value) != 0)
			RaiseOutOfMemory();
		json_array_remove(parser->held, json_array_size(parser->held) - 1);
	}
	return ReadContents(parser, value, depth + 1);
}

/* Fill an object or array that has just begun.  A scalar is whole already. */
static bool
ReadContents(Parser *parser, json_t *value, int depth)
{
	bool is_object = json_is_object(value);
	char close = is_object ? '}' : ']';

	if (!is_object && !json_is_array(value))
		return true;
	if (depth >= MAX_DEPTH || stack_is_too_deep())
		return SrFail(parser->error, SR_ERRCODE_LIMIT,
					  "%s is nested too deeply", parser->title);
	if (Take(parser, close))
		return true;
	do
	{
		if (!(is_object ? ReadMember : ReadItem)(parser, value, depth))
			return false;
	} while (Take(parser, ','));
	return Take(parser, close) ||
		   Fail(parser, is_object ? "'}' expected" : "']' expected");
}

static bool
ReadText(Parser *parser)
{
	parser->held = Allocated(json_array());
	return BeginValue(parser, &parser->root) &&
		   ReadContents(parser, parser->root, 0) &&
		   (Peek(parser) == '\0' || Fail(parser, "end of file expected"));
}

json_t *
SrJsonTreeParse(const char *text, const char *title, SrUnholdable unholdable,
				SrError *error)
{
	Parser *parser = palloc(sizeof(Parser));
	json_t *volatile tree = NULL;

	*parser =
		(Parser){text, text, text + strlen(text), title, unholdable, error};
	PG_TRY();
	{
		if (ReadText(parser))
			tree = json_incref(parser->root);
	}
	PG_FINALLY();
	{
		json_decref(parser->root);
		json_decref(parser->held);
		pfree(parser);
	}
	PG_END_TRY();
	return tree;
}
