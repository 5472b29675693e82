#include "features/processor_trace/decoding/resumption.h"

#include <algorithm>
#include <string>

#include "arch/address_space.h"

namespace sepia::collector::pt {
namespace {

constexpr char kStartWithWholeAddress = '\xd1';  // TIP.PGE

// An address is sent as the bits in which it differs from the one before.
RuntimeAddress expand(const pt_packet_ip& sent, RuntimeAddress last) {
    const auto with_lowest = [&](unsigned bits) {
        return last >> bits << bits | (sent.ip & ~(~0ULL << bits));
    };
    switch (sent.ipc) {
        case pt_ipc_update_16:
            return with_lowest(16);
        case pt_ipc_update_32:
            return with_lowest(32);
        case pt_ipc_update_48:
            return with_lowest(48);
        case pt_ipc_sext_48:
            return static_cast<RuntimeAddress>(static_cast<int64_t>(sent.ip << 16) >> 16);
        case pt_ipc_full:
            return sent.ip;
        default:
            return last;
    }
}

bool has_address(pt_packet_type type) {
    return type == ppt_tip || type == ppt_tip_pge || type == ppt_tip_pgd || type == ppt_fup;
}

bool tells_time(pt_packet_type type) {
    return type == ppt_tsc || type == ppt_tma || type == ppt_mtc || type == ppt_cyc || type == ppt_cbr;
}

}  // namespace

std::optional<size_t> skip_to_known_code(const pt_config& config, uint64_t synchronized_at,
                                         uint64_t failed_at,
                                         const std::function<bool(RuntimeAddress)>& is_known) {
    const Owned<pt_packet_decoder> packets(LIBIPT(pt_pkt_alloc_decoder)(&config),
                                           LIBIPT(pt_pkt_free_decoder));
    if (!packets || LIBIPT(pt_pkt_sync_set)(packets.get(), synchronized_at) < 0) return std::nullopt;
    const auto next_packet = LIBIPT(pt_pkt_next);
    std::string kept;
    std::string_view mode;  // Whether the code is of 64 bits.
    RuntimeAddress address = 0;
    bool is_in_header = true;
    pt_packet packet{};
    for (uint64_t offset = synchronized_at; next_packet(packets.get(), &packet, sizeof packet) > 0;
         offset += packet.size) {
        if (packet.type == ppt_psb) {
            if (offset >= failed_at) return std::nullopt;
            kept.clear();
            address = 0;
            is_in_header = true;
        }
        const std::string_view bytes(reinterpret_cast<const char*>(config.begin + offset), packet.size);
        if (packet.type == ppt_mode && packet.payload.mode.leaf == pt_mol_exec) mode = bytes;
        if (has_address(packet.type)) {
            address = expand(packet.payload.ip, address);
        } else if (is_in_header || tells_time(packet.type)) {
            kept += bytes;
        }
        is_in_header &= packet.type != ppt_psbend;

        const bool leads_on = packet.type == ppt_tip || packet.type == ppt_tip_pge;
        if (offset < failed_at || is_in_header || !leads_on || packet.payload.ip.ipc == pt_ipc_suppressed)
            continue;
        // Where tracing starts again, it may be in another process.
        if (arch::is_kernel_address(address) || (packet.type == ppt_tip && !is_known(address))) continue;
        kept += mode;
        kept += kStartWithWholeAddress;
        kept.append(reinterpret_cast<const char*>(&address), sizeof address);
        const size_t end = offset + packet.size;
        if (kept.size() > end) return std::nullopt;
        std::ranges::copy(kept, config.begin + end - kept.size());
        return end - kept.size();
    }
    return std::nullopt;
}

}  // namespace sepia::collector::pt
