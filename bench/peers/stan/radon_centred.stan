data {
  int<lower=1> rows;
  int<lower=1> counties;
  array[rows] int<lower=1, upper=counties> county;
  matrix[rows, 2] x;
  vector[rows] y;
}
parameters {
  real<lower=0> sigma_alpha;
  real<lower=0> sigma_y;
  real mu_alpha;
  vector[2] beta;
  vector[counties] alpha;
}
model {
  sigma_alpha ~ std_normal();
  sigma_y ~ std_normal();
  mu_alpha ~ normal(0, 10);
  beta ~ normal(0, 10);
  alpha ~ normal(mu_alpha, sigma_alpha);
  y ~ normal_id_glm(x, alpha[county], beta, sigma_y);
}
