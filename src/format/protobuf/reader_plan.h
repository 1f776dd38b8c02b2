/*
 * reader_plan.h
 *		What to do with each tag of a Protobuf message, worked out once.
 */
#ifndef SR_PROTOBUF_READER_PLAN_H
#define SR_PROTOBUF_READER_PLAN_H

#include "format/format.h"
#include "format/protobuf/model.h"

/* An op is one of these, or the SrProtoType of a scalar to read into a cell. */
typedef enum SrProtoOp
{
	/* Pass over a field that is unknown or not wanted */
	SR_OP_SKIP_VARINT = SR_PROTO_LAST_TYPE + 1,
	SR_OP_SKIP_FIXED32,
	SR_OP_SKIP_FIXED64,
	SR_OP_SKIP_LENGTH,

	/* The rest need more than the bytes of the value. */
	SR_OP_MESSAGE, /* or a group */
	SR_OP_ONEOF,
	SR_OP_ITEM,
	SR_OP_PACKED,
	SR_OP_MAP_ENTRY,
	SR_OP_SKIP_GROUP,
	SR_OP_END_GROUP,
	SR_OP_BAD_TAG
} SrProtoOp;

#define SR_OP_LAST_SIMPLE SR_OP_SKIP_LENGTH

/* A tag has both field number and wire type, so one lookup checks both. */
typedef struct SrProtoAction
{
	uint32 op : 8;		  /* an SrProtoOp */
	uint32 position : 24; /* of the field's step and cell */
} SrProtoAction;

typedef struct SrProtoPlan SrProtoPlan;
typedef struct SrProtoRowPlan SrProtoRowPlan;

/* How to read one field */
typedef struct SrProtoStep
{
	SrProtoOp op;	/* for one value */
	int oneof_cell; /* says which member was read last; 0 if not needed */
	const SrProtoField *field;
	const SrWant *want;		 /* of one value */
	const SrProtoPlan *plan; /* of a message; made when it is first met */

	/* An enum's first symbols, as far as their numbers count up by one */
	const SrSymbol *symbols;
	uint32 first_number;
	uint32 nconsecutive;
} SrProtoStep;

typedef struct SrProtoReader
{
	SrReader base;
	const SrSchema *schema;
	MemoryContext context;
	const SrProtoPlan *root;
	const SrProtoPlan **whole_plans; /* by the message's id, or NULL */
	SrProtoRowPlan *row_plan;		 /* if it took any outlets */
	const SrType *written;			 /* only for narrowing.c */
} SrProtoReader;

struct SrProtoPlan
{
	const SrType *type; /* NULL for a group that the schema does not know */
	SrProtoReader *reader;
	SrWellKnown well_known;
	SrProtoStep *steps;
	bool skips_runs; /* has many fields, and not all are wanted */

	/* By tag; SrProtoActionFor works out those past the table */
	const SrProtoAction *actions;
	uint32 nactions;

	/* An empty message.  Only the cells from first_cell to ncells are used. */
	const SrValue *defaults;
	int first_cell;
	int ncells;

	/* The fields that are not done until nothing more can merge into them */
	const int *unfinished;
	int nunfinished;
};

/* Allocates in the reader's memory context, and never fails for a schema. */
extern const SrProtoPlan *
SrProtoPlanFor(SrProtoReader *reader, const SrType *type, const SrWant *want);

extern SrProtoAction SrProtoActionFor(const SrProtoPlan *plan, uint64 tag);

/* In reader.c: decode a whole message. */
extern bool SrProtoReadMessage(SrBuilder *builder, const SrProtoPlan *plan,
							   const uint8 *at, const uint8 *end,
							   SrValue *value);

/* Likewise for a reader's body, after SrBuilderPad */
extern bool SrProtoReadPadded(const SrProtoReader *reader, SrBuilder *builder,
							  const uint8 *body, const uint8 *end,
							  SrValue *value);

/* Decode a message only as long as the fields have this number */
extern const uint8 *SrProtoReadRun(SrBuilder *builder, const SrProtoPlan *plan,
								   SrValue *cells, const uint8 *at,
								   const uint8 *end, int32 number);
extern bool SrProtoFinishMessage(SrBuilder *builder, const SrProtoPlan *plan,
								 SrValue *value);

/* In reader_row.c.  False means that the body is still to be read. */
extern bool SrProtoReadRow(SrProtoRowPlan *plan, SrBuilder *builder,
						   const uint8 *at, const uint8 *end, SrValue *value);
extern bool SrProtoTakeOutlets(SrReader *base, struct SrOutlet *outlets);

/* In reader_known.c: turn a well-known record into what it stands for. */
extern bool SrProtoConvertKnown(SrBuilder *builder, const SrProtoPlan *plan,
								SrValue *value);

extern SrReader *SrProtoReaderCreate(const SrSchema *schema, const SrType *type,
									 const SrWant *want, SrError *error);

#endif
