// SPDX-License-Identifier: GPL-2.0
/* Loading and unloading. A loaded driver touches no counter until a collection is configured. */
#include <linux/module.h>

#include "claim.h"
#include "device.h"
#include "hooks.h"
#include "lane.h"
#include "sample.h"

static int __init report_no_pmu(void)
{
	pr_info("sepia: no usable PMU: need Intel architectural version 2 or later, or AMD Zen\n");
	return -ENODEV;
}

static int __init sepia_init(void)
{
	int error;

	if (sepia_pmu_choose_vendor())
		return report_no_pmu();
	sepia_lanes_init();
	error = sepia_samples_init();
	if (error)
		return error;
	error = sepia_claim_init();
	if (error)
		goto free_samples;
	error = sepia_pmu_all_counters() ? misc_register(&sepia_device) : report_no_pmu();
	if (!error)
		return 0;
	sepia_claim_exit();
free_samples:
	sepia_samples_exit();
	return error;
}

/* Each descriptor pins the module, so the counters have stopped and the rings are gone. */
static void __exit sepia_exit(void)
{
	misc_deregister(&sepia_device);
	sepia_hooks_exit();
	sepia_claim_exit();
	sepia_lanes_exit();
	sepia_samples_exit();
}

module_init(sepia_init);
module_exit(sepia_exit);

MODULE_DESCRIPTION("Sepia's sampling driver for the x86-64 PMU");
MODULE_LICENSE("GPL");
MODULE_VERSION(__stringify(SEPIA_ABI_VERSION));
