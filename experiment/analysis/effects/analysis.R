# Written by gazeforage analyse. Run it with: Rscript analysis.R
#
# From the trials in measures.csv, it works out the numbers of effects.csv, slope_effects.csv and slopes.csv
# again, prints them, and saves them as effects_r.csv and slopes_r.csv. That needs only base R. If afex is
# installed, its table of the first measure is printed too; and with lme4, a mixed model to go on from.
# Within the script, factors are f1, f2 and so on, so that any name will do.

script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
folder <- if (length(script)) dirname(gsub("~+~", " ", script, fixed = TRUE)) else "."

read_table <- function(name) {
  rows <- read.csv(file.path(folder, name), header = FALSE, colClasses = "character", na.strings = "",
                   encoding = "UTF-8")
  setNames(rows[-1, , drop = FALSE], unlist(rows[1, ]))
}
measures <- read_table("measures.csv")

# The trials that a measure counts. Its cell is empty for the others.
counted <- function(column, task) {
  list(rows = measures[!is.na(measures[[column]]) & measures$task == task, ], column = column)
}

# A measure such as d' is no mean of trials, so it comes from cells.csv.
from_cells <- function(columns, wanted) {
  cells <- read_table("cells.csv")
  is_wanted <- Reduce(`&`, Map(function(column, value) cells[[column]] %in% value, columns[-1], wanted))
  list(rows = cells[is_wanted & !is.na(cells[[columns[1]]]), ], column = columns[1])
}

by_factor <- function(name, levels, between = FALSE, values = NULL) {
  list(name = name, levels = levels, between = between, values = values)
}

analysis <- function(task, measure, trials, ...) {
  factors <- list(...)
  names(factors) <- paste0("f", seq_along(factors))
  rows <- trials$rows
  data <- data.frame(participant = rows$participant, y = as.numeric(rows[[trials$column]]))
  for (f in names(factors)) data[[f]] <- factor(match(rows[[factors[[f]]$name]], factors[[f]]$levels))
  between <- names(factors)[vapply(factors, `[[`, TRUE, "between")]
  within <- setdiff(names(factors), between)
  means <- aggregate(data["y"], data[c("participant", names(factors))], mean)
  n_cells <- prod(vapply(factors[within], function(each) length(each$levels), 1))
  means <- means[ave(means$y, means$participant, FUN = length) == n_cells, ]  # people with every cell
  data$picture <- if (is.null(rows$picture)) NA else rows$picture
  list(task = task, measure = measure, factors = factors, between = between, within = within,
       trials = data, means = means[do.call(order, unname(means[c("participant", within)])), ])
}

analyses <- list(
# ANALYSES
)

# A term's weights for the cells of some factors, with a column for each degree of freedom.
weights_of <- function(a, among, term, slope) {
  each <- lapply(among, function(f) {
    n <- length(a$factors[[f]]$levels)
    x <- scale(as.numeric(a$factors[[f]]$values), scale = FALSE)
    if (f %in% slope) x / sum(x^2) else if (f %in% term) sqrt(2) * contr.poly(n) else cbind(rep(1 / n, n))
  })
  Reduce(kronecker, each, matrix(1))
}

# Type III sums of squares, and the Greenhouse-Geisser correction.
test_term <- function(a, term, slope = NULL) {
  people <- a$means[!duplicated(a$means$participant), ]
  scores <- matrix(a$means$y, nrow(people), byrow = TRUE) %*% weights_of(a, a$within, term, slope)
  group <- if (length(a$between)) interaction(people[a$between], lex.order = TRUE) else factor(rep(1, nrow(people)))
  # Each group has a mean of its own, unless a slope puts theirs on a line.
  parameters <- function(f) if (f %in% slope) cbind(1, a$factors[[f]]$values) else diag(length(a$factors[[f]]$levels))
  model <- Reduce(kronecker, lapply(a$between, parameters), matrix(1))
  design <- model[group, , drop = FALSE]
  fit <- lm.fit(design, scores)
  errors <- crossprod(as.matrix(fit$residuals))
  if (sum(diag(errors)) <= 1e-18 * sum(scores^2) + 1e-24 * sum(a$means$y^2)) return(NULL)
  contrast <- t(weights_of(a, a$between, term, slope)) %*% model
  estimate <- contrast %*% as.matrix(fit$coefficients)
  variance <- contrast %*% solve(crossprod(design), t(contrast))
  effect_ss <- sum(estimate * solve(variance, estimate))
  error_ss <- sum(diag(errors))
  epsilon <- error_ss^2 / (ncol(scores) * sum(errors^2))
  df1 <- length(estimate) * epsilon
  df2 <- fit$df.residual * ncol(scores) * epsilon
  f <- (effect_ss / df1) / (error_ss / df2)
  value <- if (length(estimate) == 1) estimate[1] else NA
  half <- qt(0.975, df2) * sqrt(variance[1] * error_ss / df2)
  name_of <- function(some) vapply(a$factors[some], `[[`, "", "name")
  data.frame(task = a$task, measure = a$measure,
             term = paste(c(if (length(slope)) paste0(name_of(slope), ".slope"), name_of(term)), collapse = ":"),
             f = f, df1 = df1, df2 = df2, p = pf(f, df1, df2, lower.tail = FALSE),
             eta_p2 = effect_ss / (effect_ss + error_ss),
             estimate = value, ci_low = value - half, ci_high = value + half)
}

subsets <- function(names) unlist(lapply(seq_along(names), combn, x = names, simplify = FALSE), recursive = FALSE)
numeric_factors <- function(a) names(Filter(function(each) length(each$values), a$factors))

effects_of <- function(a) {
  tests <- lapply(subsets(names(a$factors)), test_term, a = a)
  for (slope in numeric_factors(a)) {
    if (length(a$factors[[slope]]$levels) == 2) next  # its tests would only repeat the others
    terms <- c(list(character()), subsets(setdiff(names(a$factors), slope)))
    tests <- c(tests, lapply(terms, test_term, a = a, slope = slope))
  }
  do.call(rbind, tests)
}

# Within people, the mean of their own lines. Between them, one line through their means.
slopes_of <- function(a, numeric) {
  means <- a$means
  means$x <- a$factors[[numeric]]$values[means[[numeric]]]
  others <- setdiff(names(a$factors), numeric)
  parts <- if (length(others)) split(means, means[others], lex.order = TRUE) else list(means)
  do.call(rbind, lapply(parts, function(own) {
    if (numeric %in% a$between) {
      fit <- lm(y ~ x, own)
      line <- coef(fit)
      half <- qt(0.975, fit$df.residual) * sqrt(vcov(fit)[2, 2])
    } else {
      lines <- sapply(split(own, own$participant), function(one) coef(lm.fit(cbind(1, one$x), one$y)))
      line <- rowMeans(lines)
      half <- qt(0.975, ncol(lines) - 1) * sd(lines[2, ]) / sqrt(ncol(lines))
    }
    levels <- vapply(others, function(f) a$factors[[f]]$levels[own[[f]][1]], "")
    data.frame(task = a$task, measure = a$measure, factor = a$factors[[numeric]]$name,
               at = paste(levels, collapse = ", "), slope = line[[2]], intercept = line[[1]],
               ci_low = line[[2]] - half, ci_high = line[[2]] + half)
  }))
}

with_afex <- function(a) {
  afex::aov_ez("participant", "y", a$means, between = if (length(a$between)) a$between,
               within = if (length(a$within)) a$within, anova_table = list(correction = "GG", es = "pes"))
}

# Every trial, with a random intercept for each participant, their cells, and any pictures.
mixed_model <- function(a) {
  trials <- na.omit(a$trials[c("participant", "y", names(a$factors), if (!anyNA(a$trials$picture)) "picture")])
  for (f in names(a$factors)) {
    values <- a$factors[[f]]$values
    if (length(values)) trials[[f]] <- values[trials[[f]]] - mean(values)
    else contrasts(trials[[f]]) <- -contr.sum(nlevels(trials[[f]])) / 2
  }
  trials$cell <- interaction(trials[c("participant", a$within)], drop = TRUE)
  random <- c("participant", if (length(a$within) && anyDuplicated(trials$cell)) "cell",
              if (length(unique(trials$picture)) > 4) "picture")
  lme4::lmer(reformulate(c(paste(names(a$factors), collapse = " * "), sprintf("(1 | %s)", random)), "y"), trials)
}

show <- function(table, file) {
  if (is.null(table)) return(invisible())
  print(table, digits = 4, row.names = FALSE)
  cells <- lapply(table, function(x) if (is.character(x)) paste0('"', gsub('"', '""', x), '"') else x)
  lines <- c(paste(names(table), collapse = ","), do.call(paste, c(unname(cells), sep = ",")))
  writeLines(enc2utf8(lines), file.path(folder, file), useBytes = TRUE)
}

options(width = 200)
effects <- do.call(rbind, lapply(analyses, effects_of))
slopes <- do.call(rbind, lapply(analyses, function(a) do.call(rbind, lapply(numeric_factors(a), slopes_of, a = a))))
show(effects, "effects_r.csv")
show(slopes, "slopes_r.csv")

if (length(analyses)) {
  first <- analyses[[1]]
  cat("\n", first$measure, "with", paste(names(first$factors), "=", lapply(first$factors, `[[`, "name")), "\n")
  if (suppressMessages(requireNamespace("afex", quietly = TRUE))) try(print(with_afex(first)))
  if (requireNamespace("lme4", quietly = TRUE)) try(print(summary(mixed_model(first)), correlation = FALSE))
}
