// Turns what the reader delivers into text, CSV or JSON, holding no more than the format needs.
#include <algorithm>

#include "inspect/nvidia/ptx.h"
#include "inspect/outcome.h"
#include "inspect/output/csv.h"
#include "inspect/output/json.h"
#include "inspect/output/layout.h"
#include "inspect/output/pager.h"
#include "inspect/output/summary.h"
#include "support/unicode.h"

namespace tilework::inspect {
namespace {

constexpr std::size_t buffer_bytes = std::size_t{128} << 10;

/// The key of the list in JSON that a view's rows go in.
std::string_view list_of(View view) {
  constexpr std::array<std::string_view, 4> keys{"targets", "objects", "kernels", "ptx_artifacts"};
  return keys.at(static_cast<std::size_t>(view));
}

/// Whether the presentation is the account of each file, rather than rows.
bool is_prose(const Presentation& presentation) {
  return presentation.view == View::Summary && presentation.format == Format::Plain &&
         presentation.fields.empty() && !presentation.sort && !presentation.top &&
         presentation.skip == 0;
}

class ReportWriter {
 public:
  ReportWriter(const Options& options, const Presentation& presentation,
               const std::function<void(std::string_view)>& write)
      : options_(options),
        presentation_(presentation),
        write_(write),
        json_(presentation.format == Format::Json),
        pager_(presentation),
        layout_(layout_of(presentation, pager_.sort_column())),
        outcome_(options.filter, is_prose(presentation)) {}

  Outcome run(Paths paths) {
    const View view = presentation_.view;
    if (json_) out_ = text("{{\"schema\": {}, \"files\": [", json_schema);
    if (presentation_.format == Format::Csv) append_csv_heading(out_, layout_.columns);
    Visitor visitor{.begin = [&](const std::string& path) { begin_file(path); },
                    .end = [&](FileReport&& file) { end_file(std::move(file)); }};
    if (view == View::Kernels) {
      visitor.kernels = [&](std::vector<Kernel>&& kernels) {
        for (const Kernel& kernel : kernels) offer({path_, demangler_, &kernel});
      };
    } else if (view == View::Ptx) {
      visitor.payload = [&](const Object& object, std::string_view bytes) {
        ptx_ = ptx_text(bytes);
        if (object.kind == Kind::Ptx) offer({path_, demangler_, nullptr, &object});
      };
    }
    visit_files(paths, options_, visitor);
    finish();
    return outcome_.finish(is_prose(presentation_) ? targets_seen_ : pager_.seen(), written_);
  }

 private:
  bool sorted() const { return pager_.sort_column() != nullptr; }

  void spill() {
    if (out_.size() < buffer_bytes) return;
    write_(out_);
    out_.clear();
  }

  void render(std::string& out, const Row& row) {
    if (presentation_.view == View::Ptx) {
      if (json_) return append_json_ptx(out, *row.object, ptx_);
      out +=
          text("// {}, object {}\n{}\n", escaped(row.path), row.object->id, escaped(ptx_, "\n\t"));
    } else if (!json_) {
      presentation_.format == Format::Csv ? append_csv_row(out, row, layout_.columns)
                                          : append_table_row(out, row, layout_);
    } else if (!layout_.columns.empty()) {
      append_json_row(out, row, layout_.columns);
    } else if (row.kernel != nullptr) {
      append_json(out, *row.kernel, presentation_.demangle ? &demangler_ : nullptr);
    } else {
      row.object != nullptr ? append_json(out, *row.object) : append_json(out, *row.summary);
    }
  }

  /// Returns the string that the next row is to be appended to.
  std::string& next_row() {
    ++written_;
    if (presentation_.format == Format::Plain && presentation_.view != View::Ptx)
      return table_rows_.emplace_back();
    return json_ ? next_item() : (spill(), out_);
  }

  std::string& next_item() {
    spill();
    return out_ += std::exchange(list_is_empty_, false) ? "\n" : ",\n";
  }

  void offer(const Row& row) {
    if (!sorted()) {
      if (pager_.admit()) render(next_row(), row);
      return;
    }
    pager_.hold(held_files_.size(), row, [&] {
      std::string rendered;
      render(rendered, row);
      return rendered;
    });
  }

  void open_list(std::string_view key) {
    JsonObject(out_, true).key(key) += '[';
    list_is_empty_ = true;
  }

  void open_json_file(const std::string& path) {
    out_ += std::exchange(any_file_, true) ? ",\n" : "\n";
    append_json_string(JsonObject(out_).key("path"), path);
    open_list(list_of(presentation_.view));
  }

  /// What is known only at a file's end comes after its rows.
  void close_json_file(const FileReport& file) {
    const View view = presentation_.view;
    out_ += ']';
    const auto whole_list = [&](View of, const auto& items) {
      if (of == view) return;
      open_list(list_of(of));
      for (const auto& item : items) append_json(next_item(), item);
      out_ += ']';
    };
    if (view != View::Summary) whole_list(View::Objects, file.objects);
    if (view != View::Summary && view != View::Kernels) out_ += ", \"kernels\": []";
    whole_list(View::Summary, file.targets);
    JsonObject json(out_, true);
    add_file_facts(json, file, options_.kernels);
    json.close();
  }

  void begin_file(const std::string& path) {
    path_ = path;
    if (json_ && !sorted()) open_json_file(path);
  }

  void end_file(FileReport&& file) {
    outcome_.add(file);
    if (is_prose(presentation_)) return describe(file);
    if (presentation_.view == View::Summary) {
      for (const TargetSummary& summary : file.targets)
        offer({path_, demangler_, nullptr, nullptr, &summary});
    } else if (presentation_.view == View::Objects) {
      const Filter& filter = options_.filter;
      const bool only_selected =
          !json_ && !(filter.targets.empty() && filter.kinds.empty() && filter.ids.empty());
      for (const Object& object : file.objects) {
        const bool selected =
            is_payload(object.kind) && object.inspection != Inspection::NotSelected;
        if (selected || !only_selected) offer({path_, demangler_, nullptr, &object});
      }
    }
    if (json_) sorted() ? held_files_.push_back(std::move(file)) : close_json_file(file);
  }

  void describe(const FileReport& file) {
    targets_seen_ += file.targets.size();
    if (file.from_folder && has_no_code(file)) {
      ++files_without_code_;
      return;
    }
    const std::string summary = summary_text(file, options_.kernels, presentation_.width);
    if (!summary.empty()) write_((std::exchange(any_file_, true) ? "\n" : "") + summary);
  }

  void finish() {
    std::vector<Pager::Held> page = pager_.release();
    if (json_) {
      std::ranges::stable_sort(page, {}, &Pager::Held::file);
      auto next = page.begin();
      for (std::size_t i = 0; i < held_files_.size(); ++i) {
        open_json_file(held_files_[i].path);
        for (; next != page.end() && next->file == i; ++next) next_row() += next->rendered;
        close_json_file(held_files_[i]);
      }
      out_ += "\n]}\n";
    } else {
      for (Pager::Held& held : page) next_row() += std::exchange(held.rendered, {});
    }
    Table table(layout_.table);
    for (std::string& row : table_rows_) table.add(std::move(row));
    table.print(presentation_.width, [&](std::string_view line) {
      spill();
      out_ += line;
    });
    if (is_prose(presentation_) && (files_without_code_ > 0 || (!any_file_ && path_.empty()))) {
      out_ += text("{}{}: no GPU code\n", any_file_ ? "\n" : "",
                   count_of(files_without_code_, any_file_ ? "other file" : "file"));
    }
    write_(out_);
  }

  const Options& options_;
  const Presentation& presentation_;
  const std::function<void(std::string_view)>& write_;
  bool json_;
  Pager pager_;
  Layout layout_;
  OutcomeBuilder outcome_;
  Demangler demangler_;
  std::string out_;
  std::string path_;
  std::string_view ptx_;  ///< Of the object being offered.
  std::vector<std::string> table_rows_;
  std::vector<FileReport> held_files_;
  bool any_file_ = false;
  bool list_is_empty_ = true;
  std::int64_t files_without_code_ = 0;
  std::uint64_t targets_seen_ = 0;
  std::uint64_t written_ = 0;
};

}  // namespace

Outcome write_report(Paths paths, const Options& options, const Presentation& presentation,
                     const std::function<void(std::string_view)>& write) {
  const View view = presentation.view;
  Options needed = options;
  needed.kernels |= view == View::Kernels;
  if (options.filter.name && view != View::Kernels && view != View::Ptx) {
    throw Error("a name selects kernels, which this view does not list", ErrorKind::Usage);
  }
  if (view == View::Ptx) {
    if (presentation.format == Format::Csv || !presentation.fields.empty()) {
      throw Error("PTX is written as text or JSON, and has no fields to choose", ErrorKind::Usage);
    }
    if (needed.filter.kinds.empty()) needed.filter.kinds = {"ptx"};
  }
  return ReportWriter(needed, presentation, write).run(paths);
}

}  // namespace tilework::inspect
