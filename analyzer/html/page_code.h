// The source and assembly of the hot functions, in a form that the page can weigh for any selection.
#pragma once

#include <map>

#include "analyzer/branch_records/listed_flow.h"
#include "analyzer/code/listing.h"
#include "analyzer/html/payload.h"
#include "analyzer/query/tree_builder.h"
#include "analyzer/reports/shared_options.h"

namespace sepia::analyzer {

// A site is an address that lies in some listing. A path is the sites among a stack's callers. 0 is none of
// either.
class PageCode {
public:
    // Lists the functions that are hottest in `profile`.
    PageCode(const Parts& parts, const Profile& profile, const FileSearch& search, bool omits_source);

    void begin_part(const result::Part& part);
    uint32_t site_of(result::LocationId location) const { return part_sites_[location]; }
    uint32_t path_of(result::StackId callers) const { return part_paths_[callers]; }

    void write(const Profile& profile, Payload& payload) const;

private:
    std::vector<Listing> listings_;
    std::vector<branch_records::ListedFlow> flows_;  // By listing; none without branch records.
    std::map<std::pair<std::string, uint64_t>, uint32_t> site_ids_;  // By module and address.
    std::vector<std::vector<std::string>> places_;                   // By listing, as JSON.
    std::vector<Node> paths_ = {{0, 0}};                             // A frame is a site.
    TreeBuilder path_tree_{paths_};
    std::vector<uint32_t> part_sites_, part_paths_;
};

}  // namespace sepia::analyzer
