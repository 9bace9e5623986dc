data {
  int<lower=1> rows;
  int<lower=1> terms;
  matrix[rows, terms] x;  // Each column has mean zero.
  vector[rows] y;
}
parameters {
  vector[terms] b;
  real intercept;
  real<lower=0> sigma;
}
model {
  b ~ std_normal();
  intercept ~ student_t(3, 8, 10);
  sigma ~ student_t(3, 0, 10);
  y ~ normal_id_glm(x, intercept, b, sigma);
}
