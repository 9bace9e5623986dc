#include "spec/translate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <memory>
#include <utility>

#include "ppl/ops.hpp"
#include "spec/evaluator.hpp"
#include "spec/law.hpp"

namespace ppl::spec {
namespace {

/// `plates`, with those that are among `last` moved to the end in that order.
PlateIds with_last(PlateIds plates, const PlateIds& last) {
  for (const PlateId plate : last) {
    if (std::erase(plates, plate) > 0) plates.push_back(plate);
  }
  return plates;
}

/// One run of a model's statements.
class Run {
 public:
  explicit Run(Context& context)
      : context_(&context), batch_(context.inputs), evaluator_(context, batch_) {}
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run() = default;

  void execute(const Statement& statement) {
    const Expr& subject = statement.subject;
    switch (statement.kind) {
      case Statement::Kind::Draw: draw(statement); break;
      case Statement::Kind::Define:
        check_new(statement);
        evaluator_.bind(subject.text, evaluator_.right_side(statement));
        break;
      case Statement::Kind::Param: parameter(statement); break;
      case Statement::Kind::Target: add_to_target(statement); break;
      case Statement::Kind::Report: report(subject); break;
    }
  }

 private:
  const Inputs& inputs() const { return context_->inputs; }

  void check_new(const Statement& statement) const {
    const Expr& name = statement.subject;
    const Statement* first = context_->declaration(name.text);
    if (first == nullptr) {
      fail(name.place, fmt::format("\"{}\" is in the data, so it cannot be {}", name.text,
                                   statement.kind == Statement::Kind::Draw
                                       ? "declared with brackets; observe it without them"
                                       : "defined; choose another name"));
    }
    if (first != &statement) {
      fail(name.place, fmt::format("\"{}\" already has a value, from line {}", name.text,
                                   first->subject.place.line()));
    }
  }

  void parameter(const Statement& statement) {
    check_new(statement);
    const std::string& name = statement.subject.text;
    Array value = evaluator_.right_side(statement);
    if (value.latent) {
      fail(statement.value.place, "a param starts from numbers or data, not from a latent");
    }
    value.tensor = param(name, cast(value.tensor, inputs().precision), batch_.plates(value.axes));
    value.latent = true;
    evaluator_.bind(name, std::move(value));
  }

  void draw(const Statement& statement) {
    const Expr& subject = statement.subject;
    if (subject.kind == Expr::Kind::Number) {
      observe_number(statement);
    } else if (statement.plates.empty() && context_->declaration(subject.text) != &statement) {
      observe_data(statement);
    } else {
      if (subject.kind == Expr::Kind::Column) unsupported(subject.place, "columns of tables");
      check_new(statement);
      const PlateIds plates = declared_plates(statement, *context_);
      const Law law(statement.value, *context_, evaluator_);
      const Tensor value =
          sample(subject.text, over(plates, law, statement), batch_.plates(plates));
      evaluator_.bind(subject.text, {.tensor = value, .axes = plates, .latent = true});
    }
  }

  void observe_number(const Statement& statement) {
    const Law law(statement.value, *context_, evaluator_);
    const PlateIds plates = law.varied();
    const Expr& number = statement.subject;
    if (!law.events().empty()) fail(number.place, "one number cannot be a vector or a matrix");
    observe(fmt::format("{} on line {}", number.number, number.place.line()), law.over(plates),
            full(batch_.shape(plates), number.number, inputs().precision), batch_.plates(plates));
  }

  /// A value with an axis for each of its plates, and no other.
  Tensor over_own_plates(const Array& value) const {
    return cast(align(value, value.plates()), inputs().precision);
  }

  void add_to_target(const Statement& statement) {
    const Array value = evaluator_.evaluate(statement.value);
    factor(fmt::format("target on line {}", statement.subject.place.line()), over_own_plates(value),
           batch_.plates(value.plates()));
  }

  void report(const Expr& name) {
    const Statement* declaration = context_->declaration(name.text);
    const Array value = evaluator_.evaluate(name);
    if (declaration == nullptr || declaration->kind != Statement::Kind::Define) {
      fail(name.place,
           fmt::format("\"{}\" is not a definition; latents and params are reported anyway",
                       name.text));
    }
    deterministic(name.text, over_own_plates(value), batch_.plates(value.plates()));
  }

  void observe_data(const Statement& statement) {
    const Expr& name = statement.subject;
    const Variable* data =
        name.kind == Expr::Kind::Name ? inputs().find_variable(name.text) : nullptr;
    // A simulation needs only the shape of what it draws.
    const Array value = data != nullptr && data->absent()
                            ? Array{zeros(batch_.shape(data->plates)), data->plates}
                            : evaluator_.evaluate(name);
    if (value.latent) {
      fail(name.place,
           fmt::format("\"{}\" gets its value from a latent on line {}, so it cannot be observed",
                       name.text, context_->declaration(name.text)->subject.place.line()));
    }
    if (const auto [first, fresh] = observed_.emplace(name.text, name.place.line()); !fresh) {
      fail(name.place,
           fmt::format("\"{}\" is already observed on line {}", name.text, first->second));
    }
    const Law law(statement.value, *context_, evaluator_);
    const PlateIds plates = with_last(value.plates(), law.events());
    const Distribution distribution = over(plates, law, statement);
    try {
      observe(name.text, distribution, align(value, plates), batch_.plates(plates));
    } catch (const Error& error) {
      if (data == nullptr || data->layers.empty()) throw;
      // Most often X has been normalised, and the counts are in a layer.
      fail(name.place, fmt::format(R"({}; another matrix of the file may suit: layer = "{}")",
                                   error.what(), fmt::join(data->layers, R"(" or ")")));
    }
  }

  /// The statement's distribution, for a variable over `plates`. Those of its events must be last.
  Distribution over(PlateIds plates, const Law& law, const Statement& statement) const {
    const PlateIds events = law.events();
    PlateIds foreign = law.varied();
    foreign.insert(foreign.end(), events.begin(), events.end());
    std::erase_if(foreign, [&](PlateId plate) { return std::ranges::count(plates, plate) > 0; });
    if (!foreign.empty()) fail_foreign(statement, plates, foreign);
    if (with_last(plates, events) != plates) {
      fail(statement.subject.place,
           fmt::format("one value of {} spans {}, so declare \"{}\" over {}", statement.value.text,
                       inputs().describe(events), statement.subject.text,
                       inputs().describe(with_last(plates, events))));
    }
    plates.resize(plates.size() - events.size());
    return law.over(plates);
  }

  [[noreturn]] void fail_foreign(const Statement& statement, const PlateIds& plates,
                                 const PlateIds& foreign) const {
    const Expr& name = statement.subject;
    std::string remedy = "; sum over what it lacks, or check the plates";
    if (context_->declaration(name.text) == &statement) {
      Names data;
      for (const Variable& variable : inputs().variables) data.push_back(variable.name);
      const std::string hint = did_you_mean(name.text, data);
      remedy = ". It is a latent, as the data have no such name" +
               (hint.empty() ? "; list all its plates in brackets" : hint);
    }
    fail(name.place,
         fmt::format("\"{}\" has {}, but its distribution varies over {}{}", name.text,
                     plates.empty() ? "no plates" : "the plates " + inputs().describe(plates),
                     inputs().describe(foreign), remedy));
  }

  Context* context_;
  Minibatch batch_;
  Evaluator evaluator_;
  /// The line on which each name was observed.
  std::map<std::string, int> observed_;
};

}  // namespace

Model translate(Statements statements, Inputs inputs) {
  auto context = std::make_shared<Context>(Context{std::move(statements), std::move(inputs)});
  return [context] {
    Run run(*context);
    for (const Statement& statement : context->statements) {
      blaming(statement.subject.place, [&] { run.execute(statement); });
    }
  };
}

}  // namespace ppl::spec
