/*
 * header.h
 *		Finding what we read among a message's headers, an sr_header[].
 */
#ifndef SR_FRAME_HEADER_H
#define SR_FRAME_HEADER_H

typedef enum SrHeaderKind
{
	SR_HEADER_VALUE_SCHEMA,
	SR_HEADER_KEY_SCHEMA,

	/*
	 * As JSON, in the delete and in the create that stand for a change of key
	 */
	SR_HEADER_NEW_KEY,
	SR_HEADER_OLD_KEY
} SrHeaderKind;

/* Whether the type is sr_header[], or a domain over it */
extern bool SrIsHeadersType(Oid type);

/*
 * The value of the last header of that kind; NULL if it has none, or is null.
 * Apicurio's headers for a schema are joined into one, which SrFrameParse
 * reads.
 */
extern const bytea *SrFindHeader(Datum headers, SrHeaderKind kind);

#endif
