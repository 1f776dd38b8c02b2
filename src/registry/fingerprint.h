/*
 * fingerprint.h
 *		Telling whether two definitions are the same one.
 */
#ifndef SR_FINGERPRINT_H
#define SR_FINGERPRINT_H

#include "schema/schema.h"

/*
 * A digest, as bytea, of the format, the text and the references.  It ignores
 * white space, the order of JSON members and the order of references.  The
 * subjects and versions of references count only with_sources.
 */
extern Datum SrFingerprint(const SrDefinition *definition, bool with_sources);

#endif
