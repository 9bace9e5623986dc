data {
  int<lower=1> rows;
  vector[rows] y;
  real<lower=0> sigma1;
}
// The priors are flat within these bounds.
parameters {
  real mu;
  real<lower=0> alpha0;
  real<lower=0, upper=1> alpha1;
  real<lower=0, upper=1 - alpha1> beta1;
}
model {
  vector[rows] shock = alpha0 + alpha1 * square(y - mu);
  vector[rows] volatility2;
  volatility2[1] = square(sigma1);
  for (t in 2:rows) {
    volatility2[t] = shock[t - 1] + beta1 * volatility2[t - 1];
  }
  y ~ normal(mu, sqrt(volatility2));
}
