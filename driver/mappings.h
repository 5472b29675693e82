/* SPDX-License-Identifier: GPL-2.0 */
/* Records executable memory as it is mapped. */
#ifndef SEPIA_MAPPINGS_H
#define SEPIA_MAPPINGS_H

int sepia_mappings_register(void);
void sepia_mappings_unregister(void);

#endif
