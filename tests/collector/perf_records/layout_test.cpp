// Writes random samples as the kernel's perf_output_sample() does, and parses them back.
#include "collector/perf_records/layout.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace sepia::collector::perf_records {
namespace {

using Fields = std::map<std::string, std::string>;  // The bytes of each, by name.

std::string bytes_of(uint64_t word, size_t size = kWord) {
    return {reinterpret_cast<const char*>(&word), size};
}

class RandomSample {
public:
    explicit RandomSample(unsigned seed) : random_(seed) {
        attributes.sample_type = random_() & kKnownFields;
        attributes.read_format = random_() % 32;
        attributes.branch_sample_type = random_();
        attributes.sample_regs_user = random_();
        attributes.sample_regs_intr = random_() & random_();
        attributes.sample_id_all = 1;
        write_head();
        write_tail();
    }

    // As __perf_event__output_id_sample() ends a record of another type.
    std::string trailer() const {
        std::string bytes;
        for (const char* name : {"thread", "time", "id", "stream", "cpu", "identifier"}) {
            if (const auto field = written.find(name); field != written.end()) bytes += field->second;
        }
        return bytes;
    }

    perf_event_attr attributes{};
    std::string body;
    Fields written;
    std::vector<std::pair<uint64_t, uint64_t>> readings;  // Id and value.
    bool stack_was_cut = false;

private:
    bool has(uint64_t field) const { return (attributes.sample_type & field) != 0; }

    uint64_t put(uint64_t word, size_t size = kWord) {
        body += bytes_of(word, size);
        return word;
    }

    std::string put_random(size_t size) {
        for (size_t index = 0; index < size; ++index) body += static_cast<char>(random_());
        return body.substr(body.size() - size);
    }

    void put_word_if(uint64_t field, const char* name) {
        if (has(field)) written[name] = put_random(kWord);
    }

    void write_head() {
        put_word_if(PERF_SAMPLE_IDENTIFIER, "identifier");
        put_word_if(PERF_SAMPLE_IP, "address");
        put_word_if(PERF_SAMPLE_TID, "thread");
        put_word_if(PERF_SAMPLE_TIME, "time");
        put_word_if(PERF_SAMPLE_ADDR, "data_address");
        put_word_if(PERF_SAMPLE_ID, "id");
        put_word_if(PERF_SAMPLE_STREAM_ID, "stream");
        if (has(PERF_SAMPLE_CPU)) written["cpu"] = bytes_of(put(random_() % 4096));
        put_word_if(PERF_SAMPLE_PERIOD, "period");
    }

    void write_readings() {
        const auto reads = [this](uint64_t field) { return (attributes.read_format & field) != 0; };
        const auto put_times = [&] {
            if (reads(PERF_FORMAT_TOTAL_TIME_ENABLED)) put(random_());
            if (reads(PERF_FORMAT_TOTAL_TIME_RUNNING)) put(random_());
        };
        const uint64_t count = reads(PERF_FORMAT_GROUP) ? put(random_() % 4) : 1;
        if (reads(PERF_FORMAT_GROUP)) put_times();
        for (uint64_t index = 0; index < count; ++index) {
            const uint64_t value = put(random_());
            if (!reads(PERF_FORMAT_GROUP)) put_times();
            if (reads(PERF_FORMAT_ID)) readings.emplace_back(put(random_()), value);
            if (reads(perf_abi::kFormatLost)) put(random_());
        }
    }

    void write_branches() {
        const uint64_t count = put(random_() % 4);
        if ((attributes.branch_sample_type & perf_abi::kBranchHardwareIndex) != 0) put(random_());
        written["branches"] = put_random(count * 3 * kWord);
        if ((attributes.branch_sample_type & perf_abi::kBranchCounters) != 0) put_random(count * kWord);
    }

    void write_registers(const std::string& name, uint64_t mask) {
        const uint64_t abi = put(random_() % 3);
        written[name + "_abi"] = bytes_of(abi);
        if (abi != PERF_SAMPLE_REGS_ABI_NONE) written[name] = put_random(std::popcount(mask) * kWord);
    }

    void write_stack() {
        const std::string reserved = put_random(put(random_() % 4 * kWord));
        if (reserved.empty()) return;
        stack_was_cut = random_() % 2 == 0;
        written["stack"] =
            reserved.substr(0, put(stack_was_cut ? reserved.size() : random_() % reserved.size()));
    }

    void write_tail() {
        if (has(PERF_SAMPLE_READ)) write_readings();
        if (has(PERF_SAMPLE_CALLCHAIN)) written["chain"] = put_random(put(random_() % 5) * kWord);
        if (has(PERF_SAMPLE_RAW)) written["raw"] = put_random(put(4 + random_() % 3 * kWord, 4));
        if (has(PERF_SAMPLE_BRANCH_STACK)) write_branches();
        if (has(PERF_SAMPLE_REGS_USER)) write_registers("user", attributes.sample_regs_user);
        if (has(PERF_SAMPLE_STACK_USER)) write_stack();
        put_word_if(PERF_SAMPLE_WEIGHT | perf_abi::kSampleWeightStruct, "weight");
        put_word_if(PERF_SAMPLE_DATA_SRC, "data_source");
        put_word_if(PERF_SAMPLE_TRANSACTION, "transaction");
        if (has(PERF_SAMPLE_REGS_INTR)) write_registers("interrupted", attributes.sample_regs_intr);
        put_word_if(PERF_SAMPLE_PHYS_ADDR, "physical_address");
        put_word_if(perf_abi::kSampleCgroup, "cgroup");
        put_word_if(perf_abi::kSampleDataPageSize, "data_page_size");
        put_word_if(perf_abi::kSampleCodePageSize, "code_page_size");
        if (has(perf_abi::kSampleAux)) written["aux"] = put_random(put(random_() % 3 * kWord));
    }

    std::mt19937_64 random_;
};

uint64_t written_word(RandomSample& sample, const char* name, uint64_t otherwise = 0) {
    const auto field = sample.written.find(name);
    return field == sample.written.end() ? otherwise : value_at<uint64_t>(field->second, 0);
}

constexpr unsigned kSeeds = 2000;

TEST(PerfLayout, ParsesBackASampleOfAnyFields) {
    for (unsigned seed = 0; seed < kSeeds; ++seed) {
        SCOPED_TRACE(seed);
        RandomSample sample(seed);
        const Layout layout(sample.attributes);
        SampleHead head;
        SampleTail tail;
        ASSERT_TRUE(layout.parse_head(sample.body, head) && layout.parse_tail(sample.body, tail));

        ASSERT_EQ(head.pid | uint64_t{head.tid} << 32, written_word(sample, "thread", UINT64_MAX));
        const std::pair<const char*, uint64_t> words[] = {{"address", head.address},
                                                          {"time", head.time},
                                                          {"data_address", head.data_address},
                                                          {"cpu", head.cpu},
                                                          {"period", head.period},
                                                          {"user_abi", tail.user_registers.abi},
                                                          {"weight", tail.weight},
                                                          {"data_source", tail.data_source},
                                                          {"interrupted_abi", tail.interrupted_registers.abi},
                                                          {"cgroup", tail.cgroup}};
        for (const auto& [name, value] : words) ASSERT_EQ(value, written_word(sample, name)) << name;
        const std::pair<const char*, std::string_view> lists[] = {
            {"chain", tail.chain},
            {"raw", tail.raw},
            {"branches", tail.branches},
            {"user", tail.user_registers.words},
            {"stack", tail.stack},
            {"interrupted", tail.interrupted_registers.words},
            {"aux", tail.aux}};
        for (const auto& [name, bytes] : lists) ASSERT_EQ(bytes, sample.written[name]) << name;
        ASSERT_EQ(tail.stack_was_cut, sample.stack_was_cut);
        ASSERT_EQ(tail.readings.size(), sample.readings.size());
        for (size_t index = 0; index < sample.readings.size(); ++index)
            ASSERT_EQ(std::pair(tail.readings[index].id, tail.readings[index].value), sample.readings[index]);
    }
}

TEST(PerfLayout, RefusesASampleThatIsCutAnywhere) {
    for (unsigned seed = 0; seed < kSeeds / 10; ++seed) {
        const RandomSample sample(seed);
        const Layout layout(sample.attributes);
        for (size_t size = 0; size < sample.body.size(); ++size) {
            // On the heap, so that a sanitizer sees a read past its end.
            const std::vector<char> cut(sample.body.data(), sample.body.data() + size);
            const std::string_view body(cut.data(), size);
            SampleHead head;
            SampleTail tail;
            ASSERT_FALSE(layout.parse_head(body, head) && layout.parse_tail(body, tail))
                << "seed " << seed << ", " << size << " bytes";
        }
    }
}

TEST(PerfLayout, FindsTheEventThreadAndTimeOfAnyRecord) {
    for (unsigned seed = 0; seed < kSeeds; ++seed) {
        SCOPED_TRACE(seed);
        RandomSample sample(seed);
        const Layout layout(sample.attributes);
        const std::string own_fields(2 * kWord, 'x');
        const std::string other = own_fields + sample.trailer();
        for (const Record& record :
             {Record{PERF_RECORD_SAMPLE, 0, sample.body}, Record{PERF_RECORD_LOST, 0, other}}) {
            ASSERT_EQ(layout.id_of(record), written_word(sample, "identifier", written_word(sample, "id")));
            ASSERT_EQ(layout.time_of(record), written_word(sample, "time"));
            const auto [pid, tid] = layout.thread_of(record);
            ASSERT_EQ(pid | uint64_t{tid} << 32, written_word(sample, "thread"));
        }
        ASSERT_EQ(layout.without_trailer({PERF_RECORD_LOST, 0, other}).value().body, own_fields);

        sample.attributes.sample_id_all = 0;
        ASSERT_EQ(Layout(sample.attributes).time_of({PERF_RECORD_LOST, 0, other}), 0);
    }
}

}  // namespace
}  // namespace sepia::collector::perf_records
