data {
  int<lower=1> rows;
  vector[rows] y;
  vector<lower=0>[rows] se;
}
parameters {
  real mu;
  real<lower=0> tau;
  vector[rows] z;
}
model {
  mu ~ normal(0, 5);
  tau ~ cauchy(0, 5);
  z ~ std_normal();
  y ~ normal(mu + tau * z, se);
}
