/*
 * limits.h
 *		How much one payload may ask of a backend.
 */
#ifndef SR_LIMITS_H
#define SR_LIMITS_H

typedef struct SrLimits
{
	int max_depth;		  /* levels of records, arrays and maps */
	int max_items;		  /* fields, array items and map entries, in all */
	int max_decoded_size; /* kB of an inflated body or of a jsonb result */
} SrLimits;

/* The settings, and their defaults for functions that may read no setting */
extern SrLimits sr_limits;
extern const SrLimits sr_default_limits;

extern void SrLimitsInit(void);

#endif
