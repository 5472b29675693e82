// A value that a worker makes while the screen goes on. Whoever draws asks for it each time, and gets it once
// it is there.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "features/terminal/model/workers.h"

namespace sepia::terminal {

// Lets long work give up once nobody wants its answer.
class Interest {
public:
    struct Lost {};

    void lose() { is_lost_.store(true, std::memory_order_relaxed); }
    void check() const {
        if (is_lost_.load(std::memory_order_relaxed)) throw Lost();
    }

private:
    std::atomic<bool> is_lost_ = false;
};

struct Question {
    std::string subject;  // The answer for another subject would mislead, and is never given.
    std::string version;  // The answer for an earlier version stands in until the new one is there.

    bool operator==(const Question&) const = default;
};

template <class Value>
class Later {
public:
    Later() = default;
    Later(const Later&) = delete;
    Later& operator=(const Later&) = delete;
    ~Later() { give_up(); }

    // Null until there is an answer, and after a failure. `make(interest)` must own all that it uses.
    template <class Make>
    std::shared_ptr<const Value> get(Workers& workers, Lane lane, const Question& question, Make make) {
        if (task_ && task_->is_done) {
            value_ = std::move(task_->value);
            failure_ = std::move(task_->failure);
            task_.reset();
        }
        if (asked_ == question) return value_;
        give_up();
        std::shared_ptr<const Value> former = value_;
        if (!asked_ || asked_->subject != question.subject) value_.reset();
        failure_.clear();
        asked_ = question;
        task_ = std::make_shared<Task>();
        // Even freeing a large value takes too long for the screen's thread.
        workers.add(lane, [task = task_, make = std::move(make), former = std::move(former)]() mutable {
            former.reset();
            task->run(make);
        });
        return value_;
    }

    // Whether `get` gave the answer to the very question.
    bool is_current() const { return asked_ && !task_; }
    const std::string& failure() const { return failure_; }

private:
    struct Task {
        Interest interest;
        std::shared_ptr<const Value> value;
        std::string failure;
        std::atomic<bool> is_done = false;

        void run(const auto& make) {
            try {
                interest.check();
                value = std::make_shared<const Value>(make(interest));
            } catch (const Interest::Lost&) {
                return;
            } catch (const std::bad_alloc&) {
                failure = "out of memory";
            } catch (const std::exception& error) {
                failure = error.what();
            }
            is_done = true;
        }
    };

    void give_up() {
        if (task_) task_->interest.lose();
    }

    std::optional<Question> asked_;
    std::shared_ptr<Task> task_;
    std::shared_ptr<const Value> value_;
    std::string failure_;
};

}  // namespace sepia::terminal
