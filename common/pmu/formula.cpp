#include "common/pmu/formula.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "common/os/error.h"

namespace sepia::pmu {
namespace {

bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

bool starts_name(char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || letter == '_' ||
           letter == '#';
}

bool continues_name(char letter) {
    return starts_name(letter) || is_digit(letter) || letter == '.' || letter == ':';
}

}  // namespace

enum class Formula::Operation : uint8_t {
    constant,
    symbol,
    choose,
    either,
    both,
    less,
    greater,
    at_most,
    at_least,
    equal,
    unequal,
    add,
    subtract,
    multiply,
    divide,
    minimum,
    maximum,
};

class Formula::Parser {
public:
    Parser(std::string_view text, const Binder& bind, std::vector<Node>& nodes)
        : text_(text), bind_(bind), nodes_(nodes) {}

    void parse() {
        if (text_.size() > kLongest) fail(fmt::format("longer than {} characters", kLongest));
        expression();
        if (peek() != '\0' || at_ < text_.size()) fail("expected an operator");
    }

private:
    struct Operator {
        Operation operation;
        int precedence = 0;  // 0 for none.
    };

    [[noreturn]] void fail(std::string_view why) const {
        throw Error(fmt::format("{} at column {}", why, at_ + 1));
    }

    char peek() {
        while (at_ < text_.size() && (text_[at_] == ' ' || (text_[at_] >= '\t' && text_[at_] <= '\r'))) ++at_;
        return at_ < text_.size() ? text_[at_] : '\0';
    }

    bool take(char letter) {
        if (peek() != letter) return false;
        ++at_;
        return true;
    }

    void expect(char letter) {
        if (!take(letter)) fail(fmt::format("expected '{}'", letter));
    }

    bool take_word(std::string_view word) {
        if (peek() != word.front() || !text_.substr(at_).starts_with(word)) return false;
        if (at_ + word.size() < text_.size() && continues_name(text_[at_ + word.size()])) return false;
        at_ += word.size();
        return true;
    }

    uint32_t add(Node node) {
        nodes_.push_back(node);
        return nodes_.size() - 1;
    }

    uint32_t combine(Operation operation, uint32_t first, uint32_t second, uint32_t third = 0) {
        const unsigned depth = 1 + std::max({nodes_[first].depth, nodes_[second].depth, nodes_[third].depth});
        if (depth > kDeepest) fail(fmt::format("nested more than {} deep", kDeepest));
        return add({operation, static_cast<uint16_t>(depth), {first, second, third}});
    }

    // Intel's files write "> =" with a space.
    Operator take_operator() {
        const char letter = peek();
        ++at_;
        if (letter == '|' || letter == '&') take(letter);
        if (letter == '=' || letter == '!') expect('=');
        switch (letter) {
            case '|':
                return {Operation::either, 1};
            case '&':
                return {Operation::both, 2};
            case '<':
                return {take('=') ? Operation::at_most : Operation::less, 3};
            case '>':
                return {take('=') ? Operation::at_least : Operation::greater, 3};
            case '=':
                return {Operation::equal, 3};
            case '!':
                return {Operation::unequal, 3};
            case '+':
                return {Operation::add, 4};
            case '-':
                return {Operation::subtract, 4};
            case '*':
                return {Operation::multiply, 5};
            case '/':
                return {Operation::divide, 5};
            default:
                return {Operation::constant, 0};
        }
    }

    uint32_t expression() {
        if (++nesting_ > kDeepest) fail(fmt::format("nested more than {} deep", kDeepest));
        uint32_t value = binary(1);
        if (take_word("if")) {
            const uint32_t condition = binary(1);
            if (!take_word("else")) fail("expected 'else'");
            const uint32_t otherwise = expression();
            value = combine(Operation::choose, condition, value, otherwise);
        }
        --nesting_;
        return value;
    }

    uint32_t binary(int least_precedence) {
        uint32_t left = signed_operand();
        while (true) {
            const size_t before = at_;
            const Operator next = take_operator();
            if (next.precedence < least_precedence) {
                at_ = before;
                return left;
            }
            const uint32_t right = binary(next.precedence + 1);
            left = combine(next.operation, left, right);
        }
    }

    uint32_t signed_operand() {
        bool negative = false;
        while (peek() == '-' || peek() == '+') negative ^= text_[at_++] == '-';
        const uint32_t value = operand();
        return negative ? combine(Operation::subtract, add({Operation::constant}), value) : value;
    }

    uint32_t operand() {
        const char letter = peek();
        if (take('(')) {
            const uint32_t value = expression();
            expect(')');
            return value;
        }
        if (is_digit(letter) || letter == '.') return number();
        if (take_word("min")) return call(Operation::minimum);
        if (take_word("max")) return call(Operation::maximum);
        if (take_word("#NA")) return add({.operation = Operation::constant, .constant = kNotMeasured});
        return add({.operation = Operation::symbol, .operands = {bind_(name())}});
    }

    uint32_t number() {
        double value = 0;
        const auto [end, error] = std::from_chars(text_.data() + at_, text_.data() + text_.size(), value);
        if (error != std::errc{}) fail("expected a number");
        at_ = end - text_.data();
        return add({.operation = Operation::constant, .constant = value});
    }

    uint32_t call(Operation operation) {
        expect('(');
        uint32_t value = expression();
        expect(',');
        do {
            const uint32_t next = expression();
            value = combine(operation, value, next);
        } while (take(','));
        expect(')');
        return value;
    }

    void skip_past(char closing) {
        const size_t end = text_.find(closing, at_ + 1);
        if (end == std::string_view::npos) fail(fmt::format("expected a closing {}", closing));
        at_ = end + 1;
    }

    std::string_view name() {
        const size_t start = at_;
        if (peek() == '\'') {
            skip_past('\'');
            return text_.substr(start + 1, at_ - start - 2);
        }
        if (!starts_name(peek())) fail("expected a value");
        while (at_ < text_.size() && continues_name(text_[at_])) ++at_;
        if (text_.substr(at_).starts_with("(%)")) at_ += 3;
        if (text_.substr(at_).starts_with('[')) skip_past(']');
        return text_.substr(start, at_ - start);
    }

    std::string_view text_;
    const Binder& bind_;
    std::vector<Node>& nodes_;
    size_t at_ = 0;
    unsigned nesting_ = 0;
};

Formula::Formula(double constant) : nodes_{{.operation = Operation::constant, .constant = constant}} {}

Formula::Formula(std::string_view text, const Binder& bind) {
    Parser(text, bind, nodes_).parse();
}

double Formula::evaluate(const Values& values) const {
    const double value = empty() ? kNotMeasured : evaluate(nodes_.size() - 1, values);
    return std::isfinite(value) ? value : kNotMeasured;
}

double Formula::evaluate(uint32_t index, const Values& values) const {
    const Node& node = nodes_[index];
    if (node.operation == Operation::constant) return node.constant;
    if (node.operation == Operation::symbol) return values(node.operands[0]);

    const double left = evaluate(node.operands[0], values);
    if (node.operation == Operation::choose && !std::isnan(left))
        return evaluate(node.operands[left != 0 ? 1 : 2], values);
    const double right = evaluate(node.operands[1], values);
    if (node.operation == Operation::choose) {
        evaluate(node.operands[2], values);  // Either branch might have been needed.
        return kNotMeasured;
    }

    // One known side can settle these two.
    if (node.operation == Operation::either && (std::abs(left) > 0 || std::abs(right) > 0)) return 1;
    if (node.operation == Operation::both && (left == 0 || right == 0)) return 0;
    if (std::isnan(left) || std::isnan(right)) return kNotMeasured;
    switch (node.operation) {
        case Operation::either:
            return 0;
        case Operation::both:
            return 1;
        case Operation::less:
            return left < right;
        case Operation::greater:
            return left > right;
        case Operation::at_most:
            return left <= right;
        case Operation::at_least:
            return left >= right;
        case Operation::equal:
            return left == right;
        case Operation::unequal:
            return left != right;
        case Operation::add:
            return left + right;
        case Operation::subtract:
            return left - right;
        case Operation::multiply:
            return left * right;
        case Operation::divide:
            return right == 0 ? kNotMeasured : left / right;
        case Operation::minimum:
            return std::min(left, right);
        case Operation::maximum:
            return std::max(left, right);
        default:
            return kNotMeasured;
    }
}

}  // namespace sepia::pmu
