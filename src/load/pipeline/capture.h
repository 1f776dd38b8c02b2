/*
 * capture.h
 *		Getting a source's rows into the queue.
 */
#ifndef SR_CAPTURE_H
#define SR_CAPTURE_H

#include "load/pipeline/pipeline.h"

/* The trigger on the source.  Creating it needs the TRIGGER privilege. */
extern void SrCaptureStart(const SrPipeline *pipeline);
extern void SrCaptureStop(const SrPipeline *pipeline);

/* Raises 55000 if the trigger is gone or disabled. */
extern void SrCaptureCheck(const SrPipeline *pipeline);

/* Make the rows that this transaction has captured visible in the queue. */
extern void SrCaptureFlush(void);

/*
 * Replace what is queued with a copy of the source.  Writers may go on, once
 * the trigger is in place.  The caller is connected to SPI.
 */
extern void SrBackfill(const SrPipeline *pipeline);

#endif
