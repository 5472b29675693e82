#include "features/terminal/model/workers.h"

#include <sys/eventfd.h>

#include <csignal>
#include <utility>

#include "common/os/error.h"

namespace sepia::terminal {

std::thread start_without_signals(std::function<void()> work) {
    sigset_t blocked;
    sigset_t former;
    sigfillset(&blocked);
    for (const int fault : {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL}) sigdelset(&blocked, fault);
    ::pthread_sigmask(SIG_BLOCK, &blocked, &former);
    std::thread thread(std::move(work));
    ::pthread_sigmask(SIG_SETMASK, &former, nullptr);
    return thread;
}

Workers::Workers() : news_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (!news_) throw_errno("cannot start the browser's threads");
    for (size_t lane = 0; lane < threads_.size(); ++lane)
        threads_[lane] = start_without_signals([this, lane] { serve(jobs_[lane]); });
}

Workers::~Workers() {
    {
        const std::lock_guard lock(mutex_);
        is_closing_ = true;
    }
    changed_.notify_all();
    for (std::thread& thread : threads_) thread.join();
}

void Workers::add(Lane lane, std::function<void()> job) {
    {
        const std::lock_guard lock(mutex_);
        jobs_[static_cast<size_t>(lane)].push_back(std::move(job));
        ++unfinished_;
    }
    changed_.notify_all();
}

void Workers::serve(std::deque<std::function<void()>>& jobs) {
    std::unique_lock lock(mutex_);
    while (true) {
        changed_.wait(lock, [&] { return is_closing_ || !jobs.empty(); });
        if (is_closing_) return;
        std::function<void()> job = std::move(jobs.front());
        jobs.pop_front();
        lock.unlock();
        std::exchange(job, nullptr)();
        lock.lock();
        ::eventfd_write(news_.get(), 1);
        if (--unfinished_ == 0) changed_.notify_all();
    }
}

bool Workers::is_busy() const {
    const std::lock_guard lock(mutex_);
    return unfinished_ != 0;
}

bool Workers::wait_until_idle(Nanoseconds patience) const {
    std::unique_lock lock(mutex_);
    return changed_.wait_for(lock, std::chrono::nanoseconds(patience), [this] { return unfinished_ == 0; });
}

bool Workers::take_news() {
    eventfd_t count = 0;
    return ::eventfd_read(news_.get(), &count) == 0;
}

}  // namespace sepia::terminal
