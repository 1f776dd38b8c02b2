/*
 * settings.h
 *		Where AWS Glue is, and the services that give credentials for it.
 */
#ifndef SR_GLUE_SETTINGS_H
#define SR_GLUE_SETTINGS_H

typedef struct SrAwsSettings
{
	char *region;
	char *profile;
	char *glue_endpoint;
	char *sts_endpoint;
	char *container_endpoint;
	char *metadata_endpoint;
} SrAwsSettings;

extern SrAwsSettings sr_aws;

extern void SrGlueSettingsInit(void);

extern const char *SrGlueIdentity(void);

/* From the setting, else the environment, else AWS's default; no final slash */
extern const char *SrGlueEndpoint(void);
extern const char *SrStsEndpoint(void);
extern const char *SrContainerEndpoint(void);
extern const char *SrMetadataEndpoint(void);

/* NULL for the system's authorities */
extern const char *SrAwsCaFile(const char *endpoint);

/* A variable of the server's environment, or NULL if it is unset or empty */
extern const char *SrEnvironment(const char *name);

#endif
