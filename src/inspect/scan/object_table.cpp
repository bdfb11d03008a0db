#include "inspect/scan/object_table.h"

#include <algorithm>
#include <map>

#include "inspect/report/gaps.h"
#include "inspect/report/order.h"
#include "inspect/report/traits.h"

namespace tilework::inspect {
namespace {

bool is_covered(const Object& object, bool with_kernels) {
  return object.inspection == Inspection::Complete || object.inspection == Inspection::Inventory ||
         (object.inspection == Inspection::Opaque && !with_kernels);
}

std::vector<TargetSummary> summarise(const std::vector<Object>& objects,
                                     std::span<const ObjectTable::Index> parents,
                                     bool with_kernels) {
  std::map<std::pair<Text, bool>, TargetSummary> by_target;
  for (const Object& object : objects) {
    if (!is_selected_code(object)) continue;
    TargetSummary& summary = by_target[{object.target, object.relocatable}];
    summary.target = object.target;
    summary.relocatable = object.relocatable;
    ++summary.objects;
    auto kind = std::ranges::lower_bound(summary.kinds, std::pair(object.kind, std::uint64_t{0}));
    if (kind == summary.kinds.end() || kind->first != object.kind)
      kind = summary.kinds.insert(kind, {object.kind, 0});
    ++kind->second;
    if (with_kernels && object.kernel_count)
      summary.kernels = summary.kernels.value_or(0) + *object.kernel_count;
    if (object.inspection != Inspection::Complete) summary.kernel_coverage = Coverage::Partial;
    const ObjectTable::Index parent = parents[&object - objects.data()];
    summary.encoded_bytes += stored_size(object, parent ? &objects[*parent] : nullptr);
    // A damaged header's size is not to be believed.
    const bool believed = object.inspection != Inspection::Malformed && object.decoded_size;
    summary.decoded_bytes = believed && summary.decoded_bytes
                                ? Count(*summary.decoded_bytes + *object.decoded_size)
                                : std::nullopt;
  }
  std::vector<TargetSummary> summaries;
  summaries.reserve(by_target.size());
  for (auto& [key, summary] : by_target) summaries.push_back(std::move(summary));
  sort_by_target(summaries);
  return summaries;
}

}  // namespace

std::size_t ObjectTable::add(Object object, Index parent) {
  if (parent) {
    object.parent_id = file_.objects[*parent].id;
    object.relocatable |= file_.objects[*parent].relocatable;
  }
  parents_.push_back(parent);
  file_.objects.push_back(std::move(object));
  return size() - 1;
}

void ObjectTable::set_last_aside() {
  Object member = std::move(file_.objects.back());
  // An archive with no GPU code stands for all that it holds, and its id will be used again.
  std::vector<Object>& others = file_.other_members;
  while (!others.empty() && others.back().parent_id == member.id) others.pop_back();
  member.id.clear();
  member.milestones = {};
  others.push_back(std::move(member));
  parents_.pop_back();
  file_.objects.pop_back();
}

void ObjectTable::set_aside(Object member, Index parent) {
  if (parent) member.parent_id = file_.objects[*parent].id;
  file_.other_members.push_back(std::move(member));
}

void ObjectTable::record(Index index, const Fault& fault, const Text& container) {
  if (fault.status == Inspection::Partial) return limit(index, fault.status, fault.message);
  Problem problem{.message = fault.message, .container_id = container, .offset = fault.offset};
  if (!index) {
    problem.file_offset = fault.offset;
    limit(index, fault.status, fault.message);
    return file_.errors.push_back(std::move(problem));
  }
  Object& object = file_.objects[*index];
  problem.object_id = object.id;
  if (!problem.offset) {
    problem.container_id = object.location.container_id;
    problem.offset = object.location.offset;
  }
  std::size_t outermost = *index;
  while (file_.objects[outermost].location.container_id) outermost = *parents_[outermost];
  problem.file_offset =
      problem.container_id ? file_.objects[outermost].location.offset : problem.offset;
  object.inspection = fault.status;
  object.limitations.push_back(fault.message);
  file_.errors.push_back(std::move(problem));
}

void ObjectTable::limit(Index index, Inspection status, std::string reason) {
  if (index) {
    file_.objects[*index].inspection = status;
    file_.objects[*index].limitations.push_back(std::move(reason));
  } else {
    file_.discovery.coverage = Coverage::Partial;
    if (file_.limitations.empty() || file_.limitations.back() != reason)
      file_.limitations.push_back(std::move(reason));
  }
}

void ObjectTable::close_coverage(bool with_kernels) {
  file_.coverage = file_.discovery.coverage;
  for (std::size_t i = size(); i-- > 0;) {
    Object& object = file_.objects[i];
    if (!is_covered(object, with_kernels)) {
      object.coverage = Coverage::Partial;
      const bool may_hide_objects =
          !is_payload(object.kind) ||
          (object.kind == Kind::Unknown && object.inspection != Inspection::NotSelected);
      if (may_hide_objects) file_.discovery.coverage = Coverage::Partial;
    }
    if (object.coverage == Coverage::Partial) {
      (parents_[i] ? file_.objects[*parents_[i]].coverage : file_.coverage) = Coverage::Partial;
    }
  }
}

void ObjectTable::close(bool with_kernels) {
  close_coverage(with_kernels);
  for (std::string& line : describe_gaps(file_.objects))
    file_.limitations.push_back(std::move(line));
  file_.targets = summarise(file_.objects, parents_, with_kernels);
  // Payloads are read in batches, so their errors come later than those of their containers.
  std::ranges::stable_sort(file_.errors, [](const Problem& left, const Problem& right) {
    return natural_less(left.object_id.value_or(""), right.object_id.value_or(""));
  });
}

}  // namespace tilework::inspect
