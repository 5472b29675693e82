// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps the hooks set while there are collections. Removing them waits for several grace periods,
 * so that is done a little later and holds up no collector. All of it runs in process context.
 */
#include <linux/mutex.h>
#include <linux/workqueue.h>

#include "hooks.h"
#include "mappings.h"
#include "nmi.h"
#include "tasks.h"

#define LINGER (5 * HZ)

static const struct {
	int (*set)(void);
	void (*remove)(void);
} hooks[] = {
	{ sepia_nmi_register, sepia_nmi_unregister },
	{ sepia_tasks_register, sepia_tasks_unregister },
	{ sepia_mappings_register, sepia_mappings_unregister },
};

static DEFINE_MUTEX(hooks_lock);
static unsigned int holders, hooks_set;

static void remove_unless_held(struct work_struct *work)
{
	mutex_lock(&hooks_lock);
	while (!holders && hooks_set)
		hooks[--hooks_set].remove();
	mutex_unlock(&hooks_lock);
}

static DECLARE_DELAYED_WORK(removal, remove_unless_held);

int sepia_hooks_hold(void)
{
	int error = 0;

	mutex_lock(&hooks_lock);
	holders++;
	while (!error && hooks_set < ARRAY_SIZE(hooks)) {
		error = hooks[hooks_set].set();
		hooks_set += !error;
	}
	mutex_unlock(&hooks_lock);
	if (error)
		sepia_hooks_drop();
	return error;
}

void sepia_hooks_drop(void)
{
	mutex_lock(&hooks_lock);
	if (!--holders)
		mod_delayed_work(system_long_wq, &removal, LINGER);
	mutex_unlock(&hooks_lock);
}

void sepia_hooks_exit(void)
{
	cancel_delayed_work_sync(&removal);
	remove_unless_held(NULL);
}
