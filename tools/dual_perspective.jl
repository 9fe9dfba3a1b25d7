# DualPerspective's dense Newton solver on the problem that tools/peers.py has written into this folder.
#
#     julia dual_perspective.jl SOURCE TOLERANCE RUNS
#
# It is loaded from its source, so that Julia's package registry is not needed.
module Peer
using LinearAlgebra, Printf

# Stand-ins for its dependencies, none of which enters the dense solver's arithmetic.
macro unpack(assignment)
    left, source = assignment.args
    names = left isa Symbol ? [left] : left.args
    esc(Expr(:block, [:($name = getproperty($source, $(QuoteNode(name)))) for name in names]...))
end
module NLPModels
function reset! end
function obj end
function grad! end
function hprod! end
end
abstract type AbstractNLPModel{T,S} end
struct NLPModelMeta{T,S}
    x0::S
end
NLPModelMeta(count::Int; name="") = NLPModelMeta{Float64,Vector{Float64}}(zeros(count))
struct Counters end
increment!(model, counter) = nothing
DataFrame(; columns...) = []

source(name) = read(joinpath(ARGS[1], "src", name), String)
include_string(Peer, source("logexp.jl"))
include_string(Peer, source("dualperspective-model.jl"))
include_string(Peer, first(split(source("newtoncg.jl"), "\"\"\"\n    pObj!")))  # the rest is another solver
include_string(Peer, source("newtonls.jl"))
end

doubles(name) = collect(reinterpret(Float64, read(name)))
data, model, (alpha, total) = doubles("data"), doubles("model"), doubles("settings")
kernel = reshape(doubles("kernel"), length(data), length(model))
tolerance = parse(Float64, ARGS[2])
solve() = total * first(Peer.newton_opt(Peer.DPModel(kernel, data; q=model, λ=alpha, scale=total); optTol=tolerance))
write("masses", solve())
write("seconds", minimum((@elapsed(solve()) for _ in 1:parse(Int, ARGS[3])); init=Inf))
