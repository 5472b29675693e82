/* SPDX-License-Identifier: GPL-2.0 */
/* The character device /dev/sepia. */
#ifndef SEPIA_DEVICE_H
#define SEPIA_DEVICE_H

#include <linux/miscdevice.h>

extern struct miscdevice sepia_device;

#endif
