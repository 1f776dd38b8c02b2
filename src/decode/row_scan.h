/*
 * row_scan.h
 *		A custom scan for row functions in FROM.
 */
#ifndef SR_ROW_SCAN_H
#define SR_ROW_SCAN_H

extern void SrRowScanInit(void);

#endif
