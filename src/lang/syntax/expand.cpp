#include "lang/syntax/expand.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <span>
#include <utility>

#include "lang/syntax/parser.hpp"
#include "lang/syntax/series_order.hpp"
#include "lang/syntax/substitution.hpp"

namespace ppl::spec {
namespace {

/// A function may stand twice, with different numbers of arguments. One whose name ends in "_" is
/// only a part of others.
constexpr std::string_view prelude_code = R"(
size(plate) = max(position(plate), plate)

distance(x, plate) = abs(x - x[plate'])
distance(x, plate, over) = sqrt(sum((x - x[plate'])^2, over))
squared_exponential(r) = exp(-0.5 * r^2)
matern12(r) = exp(-r)
matern32(r) = (1 + sqrt(3) * r) * exp(-sqrt(3) * r)
matern52(r) = (1 + sqrt(5) * r + 5 / 3 * r^2) * exp(-sqrt(5) * r)
periodic(r, lengthscale) = exp(-2 * (sin(3.141592653589793 * r) / lengthscale)^2)

range_(x, plate) = max(x, plate) - min(x, plate)
share_(x, plate) = (x - min(x, plate)) / range_(x, plate)

# Cubic B-splines on even knots. Beyond the fitted range they go on in straight lines.
bump_(u) = (relu(2 - abs(u))^3 - 4 * relu(1 - abs(u))^3) / 6
end_slope_(from_end, basis) = ((from_end == 1) - (from_end == 3)) * (size(basis) - 3) / 2
splines(x, plate, basis) = bump_(
  minimum(relu(share_(x, plate)), 1) * (size(basis) - 3) + 2 - position(basis)) + (
  relu(-share_(x, plate)) * end_slope_(position(basis), basis)
  + relu(share_(x, plate) - 1) * end_slope_(size(basis) + 1 - position(basis), basis))

# A quadrature of the kernel's spectrum: a constant, then sines and cosines in pairs. Their
# frequencies crowd towards zero, so that long lengthscales are served too. The shares of the variance
# are made to add up to 1. More than one range beyond the data, the functions stay level.
pair_(basis) = floor(position(basis) / 2)
frequency_(basis) = (pair_(basis) > 0) * 2.0943951023931953 * softplus(pair_(basis) - 3)
width_(basis) = where(pair_(basis) > 0, sigmoid(pair_(basis) - 3) / 2, 0.075)
waves_(x, plate, basis, log_spectrum) = sin(
  frequency_(basis) * minimum(maximum(share_(x, plate), -1), 2)
  + 1.5707963267948966 * (position(basis) - 2 * pair_(basis))
) * (sqrt(1 + (pair_(basis) > 0)) * exp(log_softmax(log(width_(basis)) + log_spectrum, basis) / 2))
gp_basis(x, plate, basis, lengthscale) = waves_(
  x, plate, basis, -(lengthscale * frequency_(basis) / range_(x, plate))^2 / 2)
gp_basis(x, plate, basis, lengthscale, nu) = waves_(
  x, plate, basis, -(nu + 0.5) * log1p((lengthscale * frequency_(basis) / range_(x, plate))^2 / (2 * nu)))

# A dense layer is these two params, and this expression of them.
param weight[from, to] = draw(Uniform(-1 / sqrt(size(from)), 1 / sqrt(size(from))))
param bias[to] = 0
dense = dot(x, weight, from) + bias
)";

class Expander {
 public:
  static const Expander& prelude() {
    static const Expander expander = [] {
      Expander built;
      for (const Statement& each : parse(std::make_shared<SourceText>(
               SourceText{.name = "the prelude", .text = std::string(prelude_code)})))
        built.take_prelude(each);
      return built;
    }();
    return expander;
  }

  Names names() const {
    Names all{"dense"};
    for (const auto& [name, function] : standard_) {
      if (!name.ends_with('_') && all.back() != name) all.push_back(name);
    }
    return all;
  }

  void take(Statement statement, const Statements& parsed) {
    parsed_ = &parsed;
    if (statement.kind != Statement::Kind::Function) {
      subject_ = statement.subject;
      layers_ = 0;
      statement.value = written_out(statement.value, /*is_final=*/true);
      statements.push_back(std::move(statement));
      return;
    }
    const Expr& name = statement.subject;
    if (const auto first = own_.find(name.text); first != own_.end()) {
      fail(name.place, fmt::format(R"(the function "{}" is already defined on line {})", name.text,
                                   first->second.subject.place.line()));
    }
    statement.value = body_of(statement);
    own_.emplace(statement.subject.text, statement);
  }

  PlateSizes sizes;
  Statements statements;

 private:
  void take_prelude(Statement statement) {
    if (statement.kind == Statement::Kind::Function) {
      statement.value = body_of(statement);
      standard_.emplace(statement.subject.text, statement);
    } else {
      statement.value = written_out(statement.value, /*is_final=*/false);
      layer_.push_back(std::move(statement));
    }
  }

  /// No name can have a backtick, so a parameter cannot capture one that another function uses.
  static std::string private_name(const std::string& parameter) { return '`' + parameter; }

  Expr body_of(const Statement& function) {
    Bindings renamed;
    for (const Expr& parameter : function.plates) {
      renamed[parameter.text] = parameter;
      renamed[parameter.text].text = private_name(parameter.text);
    }
    return written_out(substituted(function.value, renamed), /*is_final=*/false);
  }

  /// In the body of a function, what depends on the call is left for later.
  Expr written_out(Expr expr, bool is_final) {
    for (Expr& operand : expr.operands) operand = written_out(std::move(operand), is_final);
    if (expr.kind != Expr::Kind::Call) return checked_size(std::move(expr));
    Expr result = expr;
    if (const auto own = own_.find(expr.text); own != own_.end()) {
      result = applied(expr, {&own->second});
    } else if (standard_.contains(expr.text)) {
      Statements copies;
      for (auto [each, end] = standard_.equal_range(expr.text); each != end; ++each)
        copies.push_back(placed_at(each->second, expr.place));
      result = applied(expr, {&copies.front(), &copies.back()});
    } else {
      check_not_later(expr);
    }
    result.keyword = expr.keyword;
    return checked_size(is_final ? without_shorthand(std::move(result)) : std::move(result));
  }

  void check_not_later(const Expr& call) const {
    for (const Statement& each :
         parsed_ != nullptr ? std::span(*parsed_) : std::span<const Statement>()) {
      if (each.kind != Statement::Kind::Function || each.subject.text != call.text) continue;
      fail(
          call.place,
          fmt::format(R"(the function "{}" is defined on line {}, and can be used only below that)",
                      call.text, each.subject.place.line()));
    }
  }

  static Expr applied(const Expr& call, const std::vector<const Statement*>& forms) {
    Names valid;
    for (const Statement* form : forms) {
      if (const std::optional<Bindings> bound = bind_arguments(call, form->plates)) {
        Bindings own;
        for (const auto& [name, value] : *bound) own[private_name(name)] = value;
        return substituted(form->value, own);
      }
      Names parameters;
      for (const Expr& parameter : form->plates) parameters.push_back(parameter.text);
      const std::string text = fmt::format("{}({})", call.text, fmt::join(parameters, ", "));
      if (valid.empty() || valid.back() != text) valid.push_back(text);
    }
    fail(call.place, fmt::format("wrong number of arguments; write {}", listed(valid, "or")));
  }

  Expr without_shorthand(Expr expr) {
    for (Expr& operand : expr.operands) operand = without_shorthand(std::move(operand));
    if (expr.kind != Expr::Kind::Call) return expr;
    const std::string keyword = expr.keyword;
    if (expr.text == "prev" && expr.operands.size() == 4)
      expr = expr.operands[3].kind == Expr::Kind::Name ? lags_along_plate(expr) : single_lags(expr);
    if (expr.text == "state_probabilities" && expr.operands.size() == 1)
      expr = with_distribution(std::move(expr));
    if (expr.text == "dense") expr = layer(expr);
    expr.keyword = keyword;
    return expr;
  }

  Expr lags_along_plate(const Expr& call) const {
    constexpr std::int64_t most_lags = 60;
    const Expr& plate = call.operands.back();
    const auto size = sizes.find(plate.text);
    if (size == sizes.end() || size->second > most_lags) {
      fail(plate.place,
           fmt::format("the last of prev(x, plate, first, lag) must be a whole number, or a plate "
                       "of lags whose size, up to {}, is given in [plates]",
                       most_lags));
    }
    Expr stacked{.kind = Expr::Kind::Call, .place = call.place, .text = "stack"};
    for (std::int64_t lag = 1; lag <= size->second; ++lag) {
      Expr one = call;
      one.operands.back() = {.place = plate.place, .number = static_cast<double>(lag)};
      stacked.operands.push_back(single_lags(std::move(one)));
    }
    stacked.operands.push_back(plate);
    for (Expr& operand : stacked.operands) operand.keyword.clear();
    return stacked;
  }

  static Expr single_lags(Expr call) {
    constexpr double longest_lag = 400;
    const Expr lag = call.operands.back();
    if (lag.kind != Expr::Kind::Number || lag.number != std::floor(lag.number) || lag.number < 1 ||
        lag.number > longest_lag || !(lag.keyword.empty() || lag.keyword == "lag")) {
      fail(lag.place,
           fmt::format("the last of prev(x, plate, first, lag) must be a whole number from 1 to {}",
                       longest_lag));
    }
    call.operands.pop_back();
    Expr inner = std::exchange(call.operands[0], {});
    for (auto left = static_cast<int>(lag.number); left > 0; --left) {
      Expr outer = call;
      outer.operands[0] = std::move(inner);
      inner = std::move(outer);
    }
    return inner;
  }

  Expr with_distribution(Expr call) const {
    const Expr& outcome = call.operands[0];
    const auto observes = [&](const Statement& each) {
      return each.kind == Statement::Kind::Draw && to_string(each.subject) == to_string(outcome);
    };
    const auto found = std::ranges::find_if(statements, observes);
    if (found == statements.end())
      fail(outcome.place,
           fmt::format(R"(no line above gives {} a distribution with "~")", to_string(outcome)));
    call.operands.insert(call.operands.begin(), found->value);
    return call;
  }

  Expr layer(const Expr& call) {
    const auto name = [&](std::string text) {
      return Expr{.kind = Expr::Kind::Name, .place = call.place, .text = std::move(text)};
    };
    std::optional<Bindings> bound = bind_arguments(call, {name("x"), name("from"), name("to")});
    if (!bound) fail(call.place, "wrong number of arguments; write dense(x, from, to)");
    const std::string number = ++layers_ > 1 ? std::to_string(layers_) : "";
    for (const std::string role : {"weight", "bias"})
      (*bound)[role] = name(fmt::format("{}_{}{}", subject_.text, role, number));
    for (const Statement& part : layer_) {
      Statement own = placed_at(part, call.place);
      own.value = substituted(own.value, *bound);
      if (own.kind != Statement::Kind::Param) return own.value;
      own.subject = substituted(own.subject, *bound);
      for (Expr& plate : own.plates) plate = substituted(plate, *bound);
      statements.push_back(std::move(own));
    }
    return call;
  }

  std::multimap<std::string, Statement> standard_;
  Statements layer_;
  std::map<std::string, Statement> own_;
  const Statements* parsed_ = nullptr;
  /// Of the statement that is being taken.
  Expr subject_;
  int layers_ = 0;
};

}  // namespace

Statements expand(const Statements& parsed, const PlateSizes& sizes) {
  Expander expander = Expander::prelude();
  expander.sizes = sizes;
  for (const Statement& statement : parsed) expander.take(statement, parsed);
  return in_order_of_series(std::move(expander.statements));
}

Expr expand(const Expr& expr, const Statements& parsed, const PlateSizes& sizes) {
  Expander expander = Expander::prelude();
  expander.sizes = sizes;
  for (const Statement& statement : parsed) expander.take(statement, parsed);
  expander.take({.kind = Statement::Kind::Define, .value = expr}, parsed);
  return expander.statements.back().value;
}

Names prelude_names() { return Expander::prelude().names(); }

}  // namespace ppl::spec
