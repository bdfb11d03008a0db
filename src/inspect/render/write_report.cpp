// Turns what the reader delivers into text, CSV or JSON, holding no more than the format needs.
#include <algorithm>

#include "inspect/formats/nvidia/ptx.h"
#include "inspect/render/csv.h"
#include "inspect/render/json.h"
#include "inspect/render/layout.h"
#include "inspect/render/overview.h"
#include "inspect/render/pager.h"
#include "inspect/render/summary.h"
#include "inspect/report/gaps.h"
#include "inspect/report/messages.h"
#include "inspect/scan/outcome.h"
#include "support/unicode.h"

namespace tilework::inspect {
namespace {

/// The key of the list in JSON that a view's rows go in.
std::string_view list_of(View view) {
  constexpr std::array<std::string_view, 4> keys{"targets", "objects", "kernels", "ptx_artifacts"};
  return keys.at(static_cast<std::size_t>(view));
}

bool is_paged(const Presentation& presentation) {
  return presentation.sort || presentation.top || presentation.skip > 0;
}

/// Whether the presentation is the account of each file, rather than rows.
bool is_prose(const Presentation& presentation) {
  return presentation.view == View::Summary && presentation.format == Format::Plain &&
         presentation.fields.empty() && !is_paged(presentation);
}

class ReportWriter {
 public:
  ReportWriter(const Options& options, const Presentation& presentation, const Write& write)
      : options_(options),
        presentation_(presentation),
        write_(write),
        json_(presentation.format == Format::Json),
        pager_(presentation),
        layout_(layout_of(presentation, pager_.sort_column())),
        table_(layout_.table),
        outcome_(options.filter, is_prose(presentation)) {}

  Outcome run(Paths paths) {
    if (json_) out_ << text("{{\"schema\": {}, \"files\": [", json_schema);
    if (presentation_.format == Format::Csv) append_csv_heading(out_, layout_.columns);
    Visitor visitor{.begin = [&](const std::string& path) { begin_file(path); },
                    .end = [&](FileReport&& file) { end_file(std::move(file)); }};
    if (presentation_.view == View::Ptx) {
      visitor.payload = [&](const Object& object, std::string_view bytes) {
        ptx_ = ptx_text(bytes);
        if (object.kind == Kind::Ptx) offer({path_, demangler_, nullptr, &object});
      };
    } else if (presentation_.view == View::Kernels && is_paged(presentation_)) {
      visitor.kernels = [&](std::vector<Kernel>&& kernels) {
        for (const Kernel& kernel : kernels) offer({path_, demangler_, &kernel});
      };
    } else if (presentation_.view == View::Kernels) {
      visitor.prepare = [&](const Object& /*object*/, std::string_view /*bytes*/,
                            std::span<const Kernel> kernels) { return prepare(kernels); };
    }
    if (is_prose(presentation_) && !paths.empty()) {
      for (const std::filesystem::path& path : paths) describe_all(path, visitor);
    } else {
      visit_files(paths, options_, visitor);
    }
    finish();
    return outcome_.finish(std::max(pager_.seen(), written_), written_);
  }

 private:
  bool sorted() const { return pager_.sort_column() != nullptr; }
  bool is_table() const {
    return presentation_.format == Format::Plain && presentation_.view != View::Ptx;
  }

  void put(std::string_view piece) {
    if (out_.size() + piece.size() < output_piece_bytes) {
      out_ << piece;
      return;
    }
    if (out_.size() > 0) write_(out_.view());
    out_.clear();
    write_(piece);
  }

  /// Any thread may call this.
  void render(TextBuffer& out, const Row& row) {
    if (presentation_.view == View::Ptx) {
      if (json_) return append_json_ptx(out, *row.object, ptx_);
      out << "// " << escaped(row.path) << ", object " << row.object->id << '\n'
          << escaped(ptx_, "\n\t") << '\n';
    } else if (!json_) {
      (is_table() ? append_table_row : append_csv_row)(out, row, layout_.columns);
    } else if (!layout_.columns.empty()) {
      append_json_row(out, row, layout_.columns);
    } else if (row.kernel != nullptr) {
      append_json(out, *row.kernel, presentation_.demangle ? &demangler_ : nullptr);
    } else {
      row.object != nullptr ? append_json(out, *row.object) : append_json(out, *row.summary);
    }
  }

  std::string_view rendered(const Row& row) {
    render(row_.clear(), row);
    return row_.view();
  }

  /// Rows are rendered by the thread that read them, while they are in its cache.
  std::function<void()> prepare(std::span<const Kernel> kernels) {
    if (kernels.empty()) return {};
    thread_local TextBuffer rows;
    rows.clear();
    for (const Kernel& kernel : kernels) {
      if (json_ && rows.size() > 0) rows << ",\n";
      render(rows, {path_, demangler_, &kernel});
    }
    return [this, lines = std::string(rows.view()), count = kernels.size()] { emit(lines, count); };
  }

  void emit(std::string_view rows, std::uint64_t count = 1) {
    written_ += count;
    if (is_table()) return table_.add(rows);
    json_ ? put_item(rows) : put(rows);
  }

  void put_item(std::string_view item) {
    out_ << (std::exchange(list_is_empty_, false) ? "\n" : ",\n");
    put(item);
  }

  void offer(const Row& row) {
    if (sorted()) {
      pager_.hold(held_files_.size(), row, [&] { return rendered(row); });
    } else if (pager_.admit()) {
      emit(rendered(row));
    }
  }

  void open_list(std::string_view key) {
    JsonObject(out_, true).key(key) << '[';
    list_is_empty_ = true;
  }

  void open_json_file(const std::string& path) {
    put(std::exchange(any_file_, true) ? ",\n" : "\n");
    append_json_string(JsonObject(out_).key("path"), path);
    open_list(list_of(presentation_.view));
  }

  /// What is known only at a file's end comes after its rows.
  void close_json_file(const FileReport& file) {
    const View view = presentation_.view;
    out_ << ']';
    const auto whole_list = [&](View of, const auto& items) {
      if (of == view) return;
      open_list(list_of(of));
      for (const auto& item : items) {
        append_json(row_.clear(), item);
        put_item(row_.view());
      }
      out_ << ']';
    };
    whole_list(View::Objects, file.objects);
    if (view != View::Kernels) out_ << ", \"kernels\": []";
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
      const bool whole_tree =
          (json_ && !is_paged(presentation_)) ||
          (filter.targets.empty() && filter.kinds.empty() && filter.ids.empty());
      for (const Object& object : file.objects) {
        const bool selected =
            is_payload(object.kind) && object.inspection != Inspection::NotSelected;
        if (selected || whole_tree) offer({path_, demangler_, nullptr, &object});
      }
    }
    if (json_) sorted() ? held_files_.push_back(std::move(file)) : close_json_file(file);
  }

  void describe(const FileReport& file) {
    written_ += file.targets.size();
    overview_->add(file);
    if (file.from_folder && has_no_code(file)) {
      ++files_without_code_;
    } else if (std::string summary = summary_text(file, options_.kernels, presentation_.width);
               !summary.empty()) {
      summaries_.push_back(std::move(summary));
    }
  }

  void describe_all(const std::filesystem::path& path, const Visitor& visitor) {
    const std::int64_t without_code = files_without_code_;
    overview_.emplace(path);
    visit_files({&path, 1}, options_, visitor);
    if (overview_->library_count() > most_libraries_in_detail && !options_.hash) {
      summaries_ = {overview_->render(options_.kernels, presentation_.width)};
      files_without_code_ = without_code;
    }
    for (const std::string& summary : std::exchange(summaries_, {}))
      write_((std::exchange(any_file_, true) ? "\n" : "") + summary);
  }

  void finish() {
    std::vector<Pager::Held> page = pager_.release();
    if (json_) {
      std::ranges::stable_sort(page, {}, &Pager::Held::file);
      auto next = page.begin();
      for (std::size_t i = 0; i < held_files_.size(); ++i) {
        open_json_file(held_files_[i].path);
        for (; next != page.end() && next->file == i; ++next) emit(next->rendered);
        close_json_file(held_files_[i]);
      }
      out_ << "\n]}\n";
    } else {
      for (Pager::Held& held : page) emit(std::exchange(held.rendered, {}));
    }
    table_.print(presentation_.width, [&](std::string_view line) { put(line); });
    if (is_prose(presentation_) && (files_without_code_ > 0 || path_.empty())) {
      out_ << (any_file_ ? "\n" : "")
           << count_of(files_without_code_, any_file_ ? "other file" : "file") << ": no GPU code\n";
    }
    if (out_.size() > 0) write_(out_.view());
  }

  const Options& options_;
  const Presentation& presentation_;
  const Write& write_;
  bool json_;
  Pager pager_;
  Layout layout_;
  Table table_;
  OutcomeBuilder outcome_;
  Demangler demangler_;
  TextBuffer out_, row_;
  std::string path_;
  std::string_view ptx_;  ///< Of the object being offered.
  std::vector<FileReport> held_files_;
  // Of the file or folder that is being described.
  std::optional<Overview> overview_;
  std::vector<std::string> summaries_;
  bool any_file_ = false;
  bool list_is_empty_ = true;
  std::int64_t files_without_code_ = 0;
  std::uint64_t written_ = 0;
};

}  // namespace

Outcome write_report(Paths paths, const Options& options, const Presentation& presentation,
                     const Write& write) {
  const View view = presentation.view;
  Options needed = options;
  needed.kernels |= view == View::Kernels || options.functions;
  std::vector<std::string> named = presentation.fields;
  if (presentation.sort)
    named.push_back(presentation.sort->substr(0, presentation.sort->find(':')));
  for (const std::string& field : named) {
    const std::string_view column = find_column(view, field).name;
    needed.kernels |= column.starts_with("kernel") || column == "function_count";
    needed.hash |= column == "sha256";
  }
  if (options.hash && view != View::Objects && presentation.format != Format::Json &&
      !is_prose(presentation)) {
    refuse("these rows have no place for a hash; use {} or {}", option_name("json"),
           option_name("objects"));
  }
  if (options.filter.name && view != View::Kernels && view != View::Ptx) {
    refuse("a name selects kernels, which this view does not list");
  }
  if (view == View::Ptx) {
    if (presentation.format == Format::Csv || !presentation.fields.empty()) {
      refuse("PTX is written as text or JSON, and has no fields to choose");
    }
    if (needed.filter.kinds.empty()) needed.filter.kinds = {"ptx"};
  }
  return ReportWriter(needed, presentation, write).run(paths);
}

}  // namespace tilework::inspect
