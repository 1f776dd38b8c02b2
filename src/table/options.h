/*
 * options.h
 *		The arguments that functions with a source share.
 *
 * Each function declares those that it needs, under the members' names.
 */
#ifndef SR_TABLE_OPTIONS_H
#define SR_TABLE_OPTIONS_H

#include "fmgr.h"

#include "base/member.h"
#include "decode/decoder.h"

/* The registry that served one kind of frame when the options were made */
typedef struct SrPinnedRegistry
{
	char *identity;
	bool used;			/* such a frame has been met */
	char *apicurio_ids; /* as wide ids were read, once that has been chosen */
} SrPinnedRegistry;

/* The version that the argument "reader" stood for when it was last used */
typedef struct SrFoundReader
{
	char *subject; /* NULL until then */
	int version;
	int kind; /* an SrFrameKind */
	char *id; /* a number or a UUID */
} SrFoundReader;

typedef struct SrSourceOptions
{
	Oid source;
	char *payload_column;
	char *header_column; /* may be NULL */
	List *carry;		 /* C strings: source columns to copy to the target */
	List *fields;		 /* C strings: names or dotted paths; NIL for all */
	char *filter;		 /* may be NULL; see filter.h */
	bool flatten;
	bool widen;
	char *reader;		/* a subject, or NULL; see reader.h */
	int reader_version; /* may be SR_LATEST_VERSION */
	SrFoundReader found_reader;
	SrDecodeOptions decode;
	SrPinnedRegistry confluent;
	SrPinnedRegistry glue;
} SrSourceOptions;

/*
 * Reads all of a call's arguments.  One that is NULL or not declared has its
 * default.  The function's own arguments, if it has any, go to its own struct.
 */
extern SrSourceOptions *SrSourceOptionsFromCall(FunctionCallInfo fcinfo,
												const SrMember *own_members,
												void *own);

extern SrSourceOptions *SrDefaultSourceOptions(void);

/* Raises an error for a reader_version without a reader. */
extern void SrCheckReaderVersion(const SrSourceOptions *options);

/* Tie the options to the registries that now answer for them. */
extern void SrPinRegistries(SrSourceOptions *options);

/*
 * The tables of the options' arguments, but for the source; then the caller's
 */
extern const SrStruct *SrSourceStructsWith(SrSourceOptions *options,
										   const SrStruct *own);
#define SrSourceStructs(options, own_members, own) \
	SrSourceStructsWith(options, SR_STRUCTS({own_members, own}))

/* The table for a function whose only own argument is a char *target */
extern const SrMember sr_target_member[];

/* An object keyed by the arguments' names.  It leaves out the source. */
extern Jsonb *SrSourceOptionsToJsonb(const SrSourceOptions *options);
extern SrSourceOptions *SrSourceOptionsFromJsonb(Jsonb *stored);

#endif
