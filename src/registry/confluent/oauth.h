/*
 * oauth.h
 *		Access tokens by OAuth's client credentials grant.
 */
#ifndef SR_OAUTH_H
#define SR_OAUTH_H

/* A token for the current settings, renewed some time before it expires */
extern const char *SrOAuthToken(void);

/* For when the registry has refused the token */
extern void SrOAuthForget(void);

#endif
