/* SPDX-License-Identifier: GPL-2.0 */
/* The handler of counter overflows. */
#ifndef SEPIA_NMI_H
#define SEPIA_NMI_H

int sepia_nmi_register(void);
void sepia_nmi_unregister(void);

#endif
