/*
 * reader.h
 *		The argument "reader": finding the schema that messages are resolved to.
 */
#ifndef SR_TABLE_READER_H
#define SR_TABLE_READER_H

#include "table/options.h"

/*
 * Set options->decode.reader, if there is a reader, for as long as the current
 * memory context lasts.  A given version is looked up once, and from then on
 * found by the id that the options save.  Raises 42704 for an unknown subject,
 * and for a record_type that its schema lacks.
 */
extern void SrFindReader(SrSourceOptions *options);

/* The same for a view, which keeps to the version that it found at first. */
extern void SrRecallReader(SrSourceOptions *options);

/* SrKeepSchema for the version that was found, if there is a reader */
extern void SrKeepReader(const SrSourceOptions *options);

/*
 * Call before a producer's first message is written anywhere.  If the reader
 * follows the latest version, this makes sure that it is no older than the
 * producer, whose new fields would be lost.  Returns whether it has changed, in
 * which case the decoders that use the options must be made again.
 */
extern bool SrCatchUpReader(SrSourceOptions *options,
							const SrSchemaKey *producer);

/*
 * The reader as if it had written a message, to give a column set its columns
 */
extern SrProducer SrReaderAsProducer(const SrSourceOptions *options);

#endif
