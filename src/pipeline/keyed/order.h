/*
 * order.h
 *		Reading an event's position from its source row and its message.
 */
#ifndef SR_PIPELINE_KEYED_ORDER_H
#define SR_PIPELINE_KEYED_ORDER_H

#include "pipeline/history/position.h"
#include "pipeline/keyed/message.h"

typedef struct SrOrderReader SrOrderReader;

/* The source's columns that order_by and partition_column name */
extern List *SrOrderColumns(const SrPipeline *pipeline);

/* Refuse a new pipeline whose arguments cannot give positions. */
extern void SrOrderCheck(const SrPipeline *pipeline);

/* Adds the fields that it needs to the message's reader, and fills in order. */
extern SrOrderReader *SrOrderReaderCreate(const SrTargetTable *target,
										  SrMessageReader *message,
										  SrOrder *order);

/* The flags are an SrPosition's. */
extern bool SrReadPosition(SrOrderReader *reader, SrChange *change, int flags,
						   SrError *error);

/* Number the slice's new events in the order of landing. */
extern void SrNumberEvents(SrSlice *slice);

#endif
