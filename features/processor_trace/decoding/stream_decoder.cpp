#include "features/processor_trace/decoding/stream_decoder.h"

#include "arch/address_space.h"
#include "features/processor_trace/decoding/resumption.h"

namespace sepia::collector::pt {
namespace {

using features::GapCause;

// No code has so many direct jumps in a row, but for an endless loop, which takes no packets.
constexpr uint64_t kMostBlocksForOnePacket = 1 << 16;

std::deque<std::span<char>> runs_of(Stream& stream) {
    std::vector<uint64_t> losses = stream.losses;
    std::ranges::sort(losses);
    losses.erase(std::unique(losses.begin(), losses.end()), losses.end());
    std::deque<std::span<char>> runs;
    for (auto& [offset, packets] : stream.pieces) {
        size_t start = 0;
        for (auto loss = std::ranges::upper_bound(losses, offset);
             loss != losses.end() && *loss - offset <= packets.size(); ++loss) {
            runs.push_back(std::span(packets).subspan(start, *loss - offset - start));
            start = *loss - offset;
        }
        runs.push_back(std::span(packets).subspan(start));
    }
    return runs;
}

pt_config config_of(const Trace& trace, std::span<char> packets) {
    pt_config config;
    pt_config_init(&config);
    config.begin = reinterpret_cast<uint8_t*>(packets.data());
    config.end = config.begin + packets.size();
    if (trace.cpu.is_intel()) {
        config.cpu = {pcv_intel, static_cast<uint16_t>(trace.cpu.family),
                      static_cast<uint8_t>(trace.cpu.model),
                      static_cast<uint8_t>(trace.cpu.stepping.value_or(0))};
        LIBIPT(pt_cpu_errata)(&config.errata, &config.cpu);
    }
    config.cpuid_0x15_eax = trace.crystal_ticks;
    config.cpuid_0x15_ebx = trace.tsc_ticks;
    config.mtc_freq = trace.config >> kMiniTimePeriodShift & 0xf;
    config.nom_freq = trace.nominal_ratio;
    config.flags.variant.block.end_on_call = 1;
    config.flags.variant.block.end_on_jump = 1;
    return config;
}

}  // namespace

StreamDecoder::StreamDecoder(const Trace& trace, Stream& stream) : trace_(trace), runs_(runs_of(stream)) {}

void StreamDecoder::use(pt_image* image, std::function<bool(RuntimeAddress)> has_code) {
    has_code_ = std::move(has_code);
    if (decoder_) set_image_(decoder_.get(), image);
}

Step StreamDecoder::next() {
    while (steps_.empty()) {
        if (status_ < 0) {
            if (!synchronize()) return {};
        } else if ((status_ & pts_event_pending) != 0) {
            read_event();
        } else {
            read_block();
        }
    }
    const Step step = steps_.front();
    steps_.pop_front();
    return step;
}

void StreamDecoder::open(std::span<char> packets) {
    config_ = config_of(trace_, packets);
    decoder_.reset(LIBIPT(pt_blk_alloc_decoder)(&config_));
}

bool StreamDecoder::skip_unknown_code() {
    // After skipping, a return may be to a call that was skipped too.
    if (!decoder_ || !has_code_ || (status_ != -pte_nomap && status_ != -pte_retstack_empty)) return false;
    uint64_t synchronized_at = 0;
    uint64_t failed_at = 0;
    LIBIPT(pt_blk_get_sync_offset)(decoder_.get(), &synchronized_at);
    read_offset_(decoder_.get(), &failed_at);
    const auto start = skip_to_known_code(config_, synchronized_at, failed_at, has_code_);
    if (!start) return false;
    // Not a new buffer: the packets that were passed leave room for the next such rewriting.
    status_ = LIBIPT(pt_blk_sync_set)(decoder_.get(), *start);
    return status_ >= 0;
}

// Goes on after a failure, or begins the next run. False after the last.
bool StreamDecoder::synchronize() {
    if (skip_unknown_code()) return true;
    // libipt also takes a packet that it cannot read for the end.
    const bool seemed_to_end = decoder_ && status_ == -pte_eos;
    if (!decoder_) {
        if (runs_.empty()) return false;
        open(runs_.front());
        runs_.pop_front();
        repeats_until_ = time_;
    }
    uint64_t before = 0;
    uint64_t after = 0;
    if (decoder_) {
        read_offset_(decoder_.get(), &before);
        status_ = find_start_(decoder_.get());
        read_offset_(decoder_.get(), &after);
    }
    const bool has_start = decoder_ && status_ >= 0;
    if (decoder_ && status_ != -pte_eos && (!has_start || seemed_to_end))
        steps_.push_back({Step::Kind::gap, {}, GapCause::mismatch});
    if (has_start) {
        read_time();
        steps_.push_back({.kind = Step::Kind::entered});
    } else if (status_ == -pte_eos || after <= before) {
        decoder_.reset();
        if (!runs_.empty()) steps_.push_back({Step::Kind::gap, {}, GapCause::full_buffer});
    } else {
        status_ = -pte_nosync;
    }
    return true;
}

void StreamDecoder::read_time() {
    if (uint64_t ticks = 0; read_ticks_(decoder_.get(), &ticks, nullptr, nullptr) >= 0) see_ticks(ticks);
}

void StreamDecoder::see_ticks(uint64_t ticks) {
    if (ticks == std::exchange(ticks_, ticks) || !trace_.clock.is_known()) return;
    const Nanoseconds time = trace_.clock.time_of(ticks);
    if (time > repeats_until_) repeats_until_ = 0;
    time_ = std::max(time_, time);
}

bool StreamDecoder::is_stuck() {
    if (++blocks_ % kMostBlocksForOnePacket != 0) return false;
    uint64_t offset = 0;
    read_offset_(decoder_.get(), &offset);
    return offset == std::exchange(last_offset_, offset);
}

void StreamDecoder::read_block() {
    pt_block block{};
    const bool is_at_end = (status_ & pts_eos) != 0;
    status_ = next_block_(decoder_.get(), &block, sizeof block);
    if (is_at_end && status_ == -pte_no_enable) status_ = -pte_eos;
    // With an event ahead, the decoder's time is already that event's.
    if (status_ >= 0 && (status_ & pts_event_pending) == 0) read_time();
    // Snapshots of one buffer may overlap.
    if (block.ninsn != 0 && repeats_until_ == 0) {
        steps_.push_back({.kind = Step::Kind::ran,
                          .transfer = block.iclass == ptic_call     ? Transfer::call
                                      : block.iclass == ptic_return ? Transfer::back
                                                                    : Transfer::flow,
                          .instructions = block.ninsn,
                          .is_64_bit = block.mode == ptem_64bit,
                          .address = block.ip,
                          .last = block.end_ip});
    }
    if (status_ >= 0 && is_stuck()) status_ = -pte_bad_query;
    if (status_ < 0) fail(status_, block.ninsn == 0 ? block.ip : block.end_ip);
}

void StreamDecoder::fail(int status, RuntimeAddress address) {
    if (status == -pte_eos) return;
    if (status == -pte_retstack_empty) return steps_.push_back({Step::Kind::gap, {}, last_cause_});
    if (status != -pte_nomap) return steps_.push_back({Step::Kind::gap, {}, GapCause::mismatch});
    const bool is_kernel = arch::is_kernel_address(address);
    // Where it went is known, so a call to there is no guess.
    if (!is_kernel && repeats_until_ == 0) steps_.push_back({.kind = Step::Kind::left, .address = address});
    last_cause_ = is_kernel ? GapCause::kernel_code : GapCause::missing_code;
    steps_.push_back({.kind = Step::Kind::gap, .cause = last_cause_, .address = address});
}

void StreamDecoder::read_event() {
    pt_event event{};
    status_ = next_event_(decoder_.get(), &event, sizeof event);
    if (status_ < 0) return fail(status_, 0);
    if (event.has_tsc != 0) see_ticks(event.tsc);
    const auto add = [this](Step::Kind kind, RuntimeAddress address) {
        if (repeats_until_ == 0 || kind == Step::Kind::entered)
            steps_.push_back({.kind = kind, .address = repeats_until_ == 0 ? address : 0});
    };
    const auto& what = event.variant;
    if (event.type == ptev_enabled) {
        add(Step::Kind::entered, event.status_update != 0 ? 0 : what.enabled.ip);
    } else if (event.type == ptev_disabled && event.status_update == 0) {
        add(Step::Kind::left, event.ip_suppressed != 0 ? 0 : what.disabled.ip);
    } else if (event.type == ptev_async_disabled) {
        add(Step::Kind::interrupted, what.async_disabled.at);
    } else if (event.type == ptev_async_branch) {
        add(Step::Kind::interrupted, what.async_branch.from);
        add(Step::Kind::entered, what.async_branch.to);
    } else if (event.type == ptev_overflow) {
        steps_.push_back({Step::Kind::gap, {}, GapCause::overflow});
        read_time();
        add(Step::Kind::entered, 0);
    }
}

}  // namespace sepia::collector::pt
