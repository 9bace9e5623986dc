// Data in memory, in files and in sources of one's own, and ranks that share their rows.
#include "ppl/data.hpp"

#include <array>
#include <atomic>
#include <barrier>
#include <cstdlib>
#include <future>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>

#include "ppl/io.hpp"
#include "ppl/ranks.hpp"
#include "support.hpp"

namespace compat {
namespace {

static_assert(Borrowable<float> && Borrowable<double>);
static_assert(Borrowable<std::int32_t> && Borrowable<std::int64_t>);
static_assert(!std::is_constructible_v<NumberSpan, std::vector<float>>);
static_assert(DataBuilder::default_memory_limit == 16 << 20);

using Rows = std::span<const std::int64_t>;

/// Row i is the one number i + 1. It has only what every source must.
struct Counting : Source {
  const DataInfo& info() const override { return about; }
  std::int64_t capacity(std::int64_t batch) const override { return batch; }
  void read(Rows rows, const RowBuffers& out) const override {
    out.offsets[0] = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      out.values[i] = static_cast<float>(rows[i] + 1);
      out.columns[i] = 0;
      out.offsets[i + 1] = static_cast<std::int64_t>(i + 1);
    }
  }
  std::int64_t resident_bytes() const override { return 123; }

  DataInfo about{.name = "counting",
                 .rows = 4,
                 .columns = 1,
                 .layout = Layout::Sparse,
                 .nonzeros = 4,
                 .min = 1,
                 .max = 4,
                 .sum = 10,
                 .whole_numbers = true};
};

struct Hinted : Counting {
  std::optional<std::int64_t> nonzeros_in(Rows rows) const override { return std::ssize(rows); }
  void expect(Rows) const override { ++hints; }

  mutable std::atomic<int> hints = 0;
};

/// It has only what every transport must.
struct Alone : Ranks {
  int rank() const override { return 0; }
  int size() const override { return 1; }
  void sum(std::span<float>) override {}
  void sum(std::span<double>) override {}
  void abort(int) override { std::abort(); }
};

/// One of two threads.
struct Half : Alone {
  struct Meeting {
    std::barrier<> barrier{2};
    std::array<Doubles, 2> offers;
  };

  Half(int which, Meeting& meeting) : which(which), meeting(&meeting) {}

  int rank() const override { return which; }
  int size() const override { return 2; }
  int local_rank() const override { return which; }
  int local_size() const override { return 2; }
  void sum(std::span<float> numbers) override { add(numbers); }
  void sum(std::span<double> numbers) override { add(numbers); }

  template <class T>
  void add(std::span<T> numbers) {
    meeting->offers[which].assign(numbers.begin(), numbers.end());
    meeting->barrier.arrive_and_wait();
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      numbers[i] = static_cast<T>(meeting->offers[0][i] + meeting->offers[1][i]);
    }
    meeting->barrier.arrive_and_wait();
  }

  int which;
  Meeting* meeting;
};

std::string data_file(const std::string& name) { return PPL_COMPAT_DIR "/data/" + name; }

TEST_CASE("building data") {
  DataBuilder builder("built", 3, Layout::Sparse);
  builder.add_row(std::vector<float>{1, 0, 7});
  DataBuilder moved = std::move(builder);
  moved.add_row(std::vector<std::int32_t>{2, 0, 2}, std::vector<float>{5, -1, 3});
  const Data data = std::move(moved).finish();
  expect(data.tensor(), {1, 0, 7, -1, 0, 8});
  CHECK(data.rows() == 2);
  CHECK(data.columns() == 3);
  const DataInfo& info = data.info();
  CHECK(info.name == "built");
  CHECK(info.layout == Layout::Sparse);
  CHECK(info.nonzeros == 4);
  CHECK(Doubles{info.min, info.max, info.sum} == Doubles{-1, 8, 15});
  CHECK(info.whole_numbers);

  std::vector<float> values(data.source().capacity(1));
  std::vector<std::int32_t> columns(values.size());
  std::vector<std::int64_t> offsets(2);
  data.source().read(std::array<std::int64_t, 1>{1},
                     RowBuffers{.values = values, .columns = columns, .offsets = offsets});
  CHECK(offsets == std::vector<std::int64_t>{0, 2});
  CHECK(columns.at(1) == 2);
  CHECK(values.at(1) == 8);

  builder = DataBuilder("spilled", 1000, Layout::Dense, 100);
  builder.add_row(std::vector<float>(1000, 0.5));
  const Data spilled = std::move(builder).finish();
  CHECK(spilled.source().resident_bytes() < 4000);
  expect(sum(spilled.tensor()), {500});
}

TEST_CASE("borrowing data") {
  const Doubles values = {1, 0, 0, 0, 0, 6};
  const NumberSpan span = values;
  CHECK(span.data == values.data());
  CHECK(span.size == 6);
  CHECK(span.dtype == DType::Float64);
  CHECK(NumberSpan().size == 0);

  const Data dense = borrow("dense", values, {.rows = 2, .columns = 3});
  expect(dense.tensor(), values);
  CHECK(dense.info().layout == Layout::Dense);
  const Strided mirrored{.rows = 2, .columns = 3, .row_stride = 3, .column_stride = -1, .first = 2};
  const Data thinned = borrow("thinned", span, mirrored, LayoutRule::ByDensity);
  expect(thinned.tensor(), {0, 0, 1, 6, 0, 0});
  CHECK(thinned.info().layout == Layout::Sparse);

  const std::vector<std::int64_t> offsets = {0, 2, 3};
  const std::vector<std::int32_t> indices = {0, 1, 1}, lengths = {1, 1};
  const std::vector<float> stored = {4, 5, 6};
  const Data sparse = borrow("sparse", Csr{2, offsets, indices, stored});
  expect(sparse.tensor(), {4, 5, 0, 6});
  CHECK(sparse.info().layout == Layout::Sparse);
  const Csr cut{
      .columns = 2, .offsets = offsets, .indices = indices, .values = stored, .lengths = lengths};
  expect(borrow("cut", cut, LayoutRule::AsStored).tensor(), {4, 0, 0, 6});
  CHECK(borrow("cut", cut, LayoutRule::ByDensity).info().layout == Layout::Dense);
}

TEST_CASE("a source of one's own feeds a fit") {
  CHECK(!Counting().nonzeros_in({}));
  const auto source = std::make_shared<Hinted>();
  const Data data(source);
  const auto loss = [&] { return param("w", 0.0) * sum(Plate("row", 4, {.batch = 2}).take(data)); };
  Trainer trainer(loss, SGD{.learning_rate = 1});
  trainer.run(2);
  expect(trainer.parameter("w"), {-10});
  CHECK(trainer.memory().data == 123);
  CHECK(source->hints > 0);
}

TEST_CASE("reading files") {
  const std::string cells = data_file("cells.h5ad"), features = data_file("features.h5");
  expect(open_matrix(cells).tensor(), {1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 0, 6});
  const ReadOptions options{.name = "mine",
                            .layer = "doubled",
                            .genome = "",
                            .feature_type = "",
                            .path = "",
                            .labels = "alias",
                            .transpose = false,
                            .memory_limit = 1 << 20,
                            .rows = RowRange{1, 3}};
  const Data middle = open_matrix(cells, options);
  CHECK(middle.info().name == "mine");
  expect(middle.tensor(), {0, 6, 0, 8, 0, 10});
  CHECK_THROWS_AS(open_matrix(cells, {.labels = "absent"}), Error);
  expect(open_matrix(cells, {.path = "obsm/place"}).tensor(), {1, 2, 3, 4, 5, 6, 7, 8});
  expect(open_matrix(features, {.genome = "mouse", .feature_type = "all"}).tensor(), {2, 5});
  expect(open_matrix(features, {.feature_type = "Antibody Capture"}).tensor(), {3, 6});
  expect(open_matrix(data_file("wide.csv"), {.transpose = true}).tensor(), {1, 4, 2, 0, 3, 6});
  CHECK(ReadOptions{}.memory_limit == DataBuilder::default_memory_limit);
}

TEST_CASE("ranks") {
  CHECK(Alone().local_rank() == 0);
  CHECK(Alone().local_size() == 1);
  CHECK(mpi_ranks()->size() == 1);

  Half::Meeting meeting;
  const RowRange share = Half(1, meeting).share_of(5);
  CHECK(share.begin == 2);
  CHECK(share.end == 5);

  const auto fit = [&](int which) {
    const std::shared_ptr<Ranks> ranks = std::make_shared<Half>(which, meeting);
    const Data counts = open_matrix(data_file("cells.h5ad"), {}, ranks);
    const Model model = [&] {
      const Plate cell("cell", 4, {.batch = 2});
      const Tensor z = sample("z", Normal(0, 1), {cell});
      observe("total", Normal(z, 1), sum(cell.take(counts), 1), {cell});
    };
    SVI svi(model, MAP{}, SGD{.learning_rate = 0.1}, {.threads = 1, .ranks = ranks});
    svi.run(200);
    svi.gather_rows();
    return svi.parameter("z.loc");
  };
  std::future<Tensor> second = std::async(std::launch::async, fit, 1);
  expect(fit(0), {1.5, 1.5, 4.5, 3}, 1e-3);
  second.get();
}

}  // namespace
}  // namespace compat
