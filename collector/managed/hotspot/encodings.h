// The compact forms in which HotSpot keeps numbers, lines and names.
#pragma once

#include <string>
#include <vector>

#include "common/symbols/byte_reader.h"

namespace sepia::collector::managed::hotspot {

// Pack200's UNSIGNED5. From Java 20 on, each byte is one higher, so that none is zero.
uint32_t read_number(symbols::ByteReader& bytes, uint32_t version);

struct LineStart {
    uint32_t bytecode = 0;
    uint32_t line = 0;
};

// In order of bytecode.
std::vector<LineStart> decode_lines(std::string_view table, uint32_t version);

// 0 where no entry covers it.
uint32_t line_at(const std::vector<LineStart>& lines, uint32_t bytecode);

// "java/util/Map$Entry" gives "java.util.Map$Entry". What differs between runs in the name of a generated
// class is left out.
std::string class_name_of(std::string_view internal_name);

// "(I[Ljava/lang/String;)V" gives "(int, java.lang.String[])".
std::string parameters_of(std::string_view signature);

}  // namespace sepia::collector::managed::hotspot
